// Learns what became of attempts whose outcome is not known, by following recovery.h.
#pragma once

#include <span>

#include "base/error.h"
#include "commit/context.h"
#include "store/shell/detached.h"

namespace partload::commit {

// One table on one replica, and the ways to it. One thread at a time may use it.
struct Target {
  Target(const Context& context, const Shard& its_shard, Replica its_replica, Table its_table);

  const Shard& shard;
  Replica replica;
  Table table;
  cluster::Client client;
  store::Detached detached;
};

// Afterwards each part is either kAttached, and recorded so, or waits under its staged name with no
// request able to take it. Returns the parts that it found to be attached. Throws kMismatch where
// only the operator can say. Safe to repeat, and to kill.
std::vector<journal::PartRecord> Settle(const Context& context, Target& target,
                                        std::span<journal::PartRecord> parts);

// Takes back the attach names that `parts` still have, so that nobody's ATTACH PARTITION finds
// them. Needs no server.
void FenceNamed(Target& target, std::span<const journal::PartRecord> parts);

// For a replica whose ReplicaState is `checking`.
Error StillChecking(const Replica& replica);

// Exit 7, with how to look and how to record the answer.
Error Unsettled(const Context& context, const Replica& replica, const journal::PartRecord& record,
                const std::string& cause);

}  // namespace partload::commit
