#include "commit/attach/attach_committer.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include "base/parallel.h"
#include "commit/attach/attach.h"
#include "commit/attach/live_server.h"
#include "commit/attach/names.h"
#include "commit/attach/part_limits.h"
#include "commit/attach/relocate.h"
#include "commit/attach/replicas.h"
#include "commit/attach/server_parts.h"
#include "commit/attach/settle.h"
#include "commit/attach/sweep.h"
#include "commit/views.h"

namespace partload::commit {
namespace {

void AttachOnShard(const Context& context, ReplicaParts& group, bool fresh) {
  const Shard& shard = *group.shard;
  const Table& table = context.plan.recipe.layout.local;
  std::vector<journal::PartRecord>& parts = group.parts;
  const std::set<std::string> partitions = PartitionsOf(parts);
  const bool has_others = table.replicated() && shard.replicas.size() > 1;
  // Its parts went to another replica, and what it attached before that needs no second look.
  if (std::ranges::count(parts, journal::PartState::kAttached, &journal::PartRecord::state) ==
          std::ssize(parts) &&
      has_others)
    return;

  int replica = group.replica;
  if (has_others && !shard.replicas[replica].problem.empty()) {
    replica = Relocate(context, shard, replica, parts).value_or(replica);
  }
  for (size_t moves = 0;; ++moves) {
    try {
      LiveServer server(context, shard, shard.replicas[replica], table);
      Attach(server.target(), parts, {.fresh = fresh && replica == group.replica});
      break;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kTemporary || !has_others || moves == shard.replicas.size())
        throw;
      const std::optional<int> other = Relocate(context, shard, replica, parts);
      if (!other) throw;
      replica = *other;
    }
  }
  if (has_others) AwaitReplicas(context, shard, shard.replicas[replica], partitions);
}

}  // namespace

std::vector<Check> AttachCommitter::Precheck(const Job& job, const cluster::Servers& /*servers*/,
                                             const Plan& plan) const {
  return {CheckViews(job, plan)};
}

std::string AttachCommitter::Congestion(const Context& context) const {
  return CrowdedDestination(context.servers, context.plan);
}

std::set<std::string> AttachCommitter::Staged(const Context& context,
                                              const ReplicaParts& group) const {
  const Replica& replica = group.its_replica();
  const std::vector<std::string> names =
      store::Detached(context.nodes.For(replica), replica.data_path).List();
  return {names.begin(), names.end()};
}

void AttachCommitter::Prepare(const Context& context, const std::vector<journal::PartRecord>& parts,
                              std::vector<Replacement>& /*replacements*/) const {
  uint64_t most = 0;
  for (const ReplicaParts& group : GroupByReplica(context.plan, parts)) {
    most = std::max<uint64_t>(most, group.parts.size());
  }
  const Check check = CheckPartitions(context.plan, PartitionsOf(parts).size(), most);
  if (check.level == Check::Level::kWarn) context.notify(check.message);
  ThrowIfFailed({check});
}

void AttachCommitter::Commit(const Context& context, bool fresh) const {
  std::vector<ReplicaParts> groups = GroupByReplica(context.plan, context.log.Parts());
  InParallel(groups.size(), [&](size_t i) { AttachOnShard(context, groups[i], fresh); });
}

void AttachCommitter::TakeAnswer(const Context& context, journal::PartRecord record,
                                 bool attached) const {
  const Replica& replica =
      context.plan.placement.shard(record.part.shard).replicas.at(record.part.replica);
  store::Detached detached(context.nodes.For(replica), replica.data_path);
  const PartPlaces where = Listing(detached.List()).Find(record.part);
  const std::string renamed = where.Renamed();
  if (!attached && !where.staged && renamed.empty() &&
      !(where.kept && context.plan.recipe.layout.local.replicated())) {
    throw Error(ErrorKind::kMismatch,
                fmt::format("no copy of {} is left to attach", record.part.name),
                fmt::format("run `partload abort {} --force`, and load its files afresh",
                            context.log.id()));
  }
  // The answer is recorded last, so that a kill here leads to the same question again.
  record.doubted = context.plan.recipe.layout.local.replicated();
  context.log.Save({record});
  if (!renamed.empty() && (attached || where.staged)) detached.Remove({renamed});
  if (attached) detached.Remove({record.part.name});
  if (!attached && !where.staged && renamed.empty()) {
    detached.Link({{KeptName(record.part), record.part.name}});
  }
}

std::vector<journal::PartRecord> AttachCommitter::Outcome(const Context& context) const {
  std::vector<journal::PartRecord> parts;
  for (ReplicaParts& group : GroupByReplica(context.plan, context.log.Parts())) {
    const auto is_open = [](const journal::PartRecord& record) {
      return record.state == journal::PartState::kIntent;
    };
    std::vector<journal::PartRecord> open;
    std::ranges::partition_copy(group.parts, std::back_inserter(open), std::back_inserter(parts),
                                is_open);
    if (open.empty()) continue;
    AskIfPossible(context, [&] {
      LiveServer server(context, *group.shard, group.its_replica(),
                        context.plan.recipe.layout.local);
      Settle(server.target(), open);
      for (journal::PartRecord& record : open) {
        if (is_open(record) && !record.doubted) record.state = journal::PartState::kStaged;
      }
    });
    std::ranges::move(open, std::back_inserter(parts));
  }
  return parts;
}

Swept AttachCommitter::Sweep(const Context& context) const {
  const std::vector<const Replica*> replicas = VisitedReplicas(context);
  std::atomic<uint64_t> removed = 0;
  std::atomic<bool> whole = true;
  InParallel(replicas.size(), [&](size_t i) {
    try {
      store::Node& node = context.nodes.For(*replicas[i]);
      Retry({.retries = std::min(1, context.plan.access.patience.retries)}, "sweep", nullptr,
            [&] { removed += SweepJob(node, *replicas[i], context.log.id()); });
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInterrupted) throw;
      whole = false;
      context.notify(fmt::format(
          "directories of this job may remain on {}, for `partload abort {}` to remove: {}",
          replicas[i]->host, context.log.id(), error.message()));
    }
  });
  return {removed, whole};
}

}  // namespace partload::commit
