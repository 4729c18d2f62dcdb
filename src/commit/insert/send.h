// The commit of the insert method: sends one replica's spooled files, each exactly once, in order.
#pragma once

#include <functional>

#include "commit/context.h"

namespace partload::commit {

struct Sender {
  std::function<void(cluster::Client&, const StagedPart&)> send;
  // Why a repeat could double rows even within the table's deduplication window, or "".
  std::function<std::string(const Replica&, const cluster::Profile&)> why_repeats_are_unsafe;
};

// An INSERT that fails after it began may have taken effect. It is repeated only while the table
// remembers its token; otherwise this throws kMismatch for the operator to settle.
void SendAll(const Context& context, ReplicaParts& group, const Sender& sender);

}  // namespace partload::commit
