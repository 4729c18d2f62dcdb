// All that attaching parts asks of the world, so that a test can play the world.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/retry.h"
#include "cluster/parts.h"
#include "journal/job_log.h"
#include "store/shell/detached.h"

namespace partload::commit {

// One table on one replica: its detached/ folder, and the server that has it. Any call may throw
// kTemporary, before or after it has taken effect. One thread at a time may call it.
class Server {
 public:
  using Move = store::Detached::Move;

  virtual ~Server() = default;

  // As the methods of Detached.
  virtual std::vector<std::string> List() = 0;
  virtual std::vector<bool> Rename(const std::vector<Move>& moves) = 0;
  virtual void Link(const std::vector<Move>& moves) = 0;
  virtual void MakeEmpty(const std::vector<std::string>& names) = 0;
  virtual void Remove(const std::vector<std::string>& names) = 0;
  virtual void Sync() = 0;

  // Throws kOutcomeUnknown if the reply is lost. The request may then arrive at any later time.
  virtual void AttachPart(const std::string& name, const std::string& statement_id) = 0;
  virtual bool IsRunning(const std::string& statement_id) = 0;
  virtual std::vector<cluster::ServerPart> ListParts(const std::set<std::string>& partitions) = 0;

  // These two are for a Replicated table.
  virtual cluster::ReplicaState State() = 0;
  // True proves that the part is committed. False proves nothing.
  virtual bool OtherReplicaHas(const journal::PartRecord& record) = 0;
};

// Where one replica's parts are attached, and where that is recorded.
struct Target {
  const Replica& replica;
  const Table& table;
  Server& server;
  journal::PartLog& log;
  Clock& clock;
  Patience patience;
  Notify notify;
  std::function<void(size_t parts)> attached;  // For progress.
};

}  // namespace partload::commit
