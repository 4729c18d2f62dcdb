#include "commit/move/move_committer.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include "base/parallel.h"
#include "commit/attach/replicas.h"
#include "commit/attach/server_parts.h"
#include "commit/move/evidence.h"
#include "commit/move/move.h"
#include "store/restore/bucket.h"
#include "store/restore/staging_tables.h"

namespace partload::commit {

std::set<std::string> MoveCommitter::Staged(const Context& context,
                                            const ReplicaParts& group) const {
  cluster::Client client = context.servers.Connect(group.its_replica().endpoint);
  const WaitingParts waiting = ListWaitingParts(client, store::StagingPrefix(context.log.id()));
  std::set<std::string> names;
  for (const journal::PartRecord& record : group.parts) {
    const auto found = waiting.find({record.part.staging_table, record.part.partition_id});
    if (found != waiting.end() && found->second.uuid == record.part.uuid)
      names.insert(record.part.name);
  }
  return names;
}

void MoveCommitter::Commit(const Context& context, bool fresh) const {
  const Table& table = context.plan.recipe.layout.local;
  const std::vector<ReplicaParts> groups = GroupByReplica(context.plan, context.log.Parts());
  InParallel(groups.size(), [&](size_t i) {
    const ReplicaParts& group = groups[i];
    MoveParts(context, group, table, {.fresh = fresh});
    if (table.replicated())
      AwaitReplicas(context, *group.shard, group.its_replica(), PartitionsOf(group.parts));
  });
}

void MoveCommitter::TakeAnswer(const Context& context, journal::PartRecord record,
                               bool attached) const {
  if (attached) return;
  const Replica& replica =
      context.plan.placement.shard(record.part.shard).replicas.at(record.part.replica);
  cluster::Client client = context.servers.Connect(replica.endpoint);
  const auto is_it = [&](const auto& each) { return each.second.uuid == record.part.uuid; };
  if (std::ranges::none_of(ListWaitingParts(client, record.part.staging_table), is_it)) {
    throw Error(ErrorKind::kMismatch,
                fmt::format("no copy of {} is left to move", record.part.name),
                fmt::format("run `partload abort {} --force`, and load its files afresh",
                            context.log.id()));
  }
  NoteNotMoved(context.log, record);
}

std::vector<journal::PartRecord> MoveCommitter::Outcome(const Context& context) const {
  std::vector<journal::PartRecord> parts;
  for (const ReplicaParts& group : GroupByReplica(context.plan, context.log.Parts())) {
    std::ranges::move(FindMovedParts(context, group, context.plan.recipe.layout.local),
                      std::back_inserter(parts));
  }
  return parts;
}

Swept MoveCommitter::Sweep(const Context& context) const {
  const std::string prefix = store::StagingPrefix(context.log.id());
  std::atomic<uint64_t> removed = 0;
  std::atomic<bool> whole = true;
  const auto sweep = [&](const std::string& place, const std::function<void()>& remove) {
    try {
      Retry({.retries = std::min(1, context.plan.access.patience.retries)}, "sweep", nullptr,
            remove);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInterrupted) throw;
      whole = false;
      context.notify(
          fmt::format("parts of this job may remain {}, for `partload abort {}` to remove: {}",
                      place, context.log.id(), error.message()));
    }
  };
  const std::vector<const Replica*> replicas = VisitedReplicas(context);
  InParallel(replicas.size(), [&](size_t i) {
    sweep("on " + replicas[i]->host, [&] {
      cluster::Client client = context.servers.Connect(replicas[i]->endpoint);
      for (const store::StagingTable& table : store::ListStagingTables(client, prefix)) {
        if (table.database != replicas[i]->database) continue;
        store::DropStagingTable(client, table, true);
        ++removed;
      }
    });
  });
  if (const std::string& via = context.request.ship.restore.via; !via.empty()) {
    sweep("in " + via, [&] {
      const store::Bucket bucket(via, context.nodes.secrets(), context.plan.access.patience);
      for (const auto& [backup, keys] : bucket.List(prefix)) {
        bucket.Remove(backup, keys);
        ++removed;
      }
    });
  }
  return {removed, whole};
}

}  // namespace partload::commit
