#include "commit/replace/replace_committer.h"

#include <algorithm>

#include "base/parallel.h"
#include "commit/attach/server_parts.h"
#include "commit/move/move_committer.h"
#include "commit/replace/fed_tables.h"
#include "commit/replace/replace.h"
#include "model/release.h"

namespace partload::commit {
namespace {

std::vector<Check> CheckCanReplace(const cluster::Servers& servers, const Plan& plan) {
  const Layout& layout = plan.recipe.layout;
  if (const std::string why = WhyCannotReplaceFed(servers, plan); !why.empty()) {
    return {{"replace", Check::Level::kFail, why,
             "drop the old rows yourself and load without --replace-partitions, or add "
             "--ignore-views to leave the views' tables as they are"}};
  }
  for (const Replica* replica : plan.placement.destinations()) {
    cluster::Client client = servers.Connect(replica->endpoint);
    const std::string why = WhyCannotReplace(client, replica->database, layout.local);
    if (why.empty()) continue;
    return {{"replace", Check::Level::kFail, why,
             "drop the partitions yourself, and load without --replace-partitions"}};
  }
  if (!layout.local.replicated() && OldestRelease(layout) < Release{22, 12}) {
    return {{"replace", Check::Level::kWarn,
             "a server older than 22.12 can revive recently merged parts of a replaced "
             "partition when it restarts",
             "do not restart it within the table's old_parts_lifetime, by default 8 minutes"}};
  }
  return {};
}

// The committer that knows where the parts wait.
const Committer& OwnerOfStaged(const Context& context) {
  static const AttachCommitter in_detached;
  static const MoveCommitter in_tables;
  return context.request.ship.restores() ? in_tables : in_detached;
}

}  // namespace

std::vector<Check> ReplaceCommitter::Precheck(const Job& job, const cluster::Servers& servers,
                                              const Plan& plan) const {
  std::vector<Check> checks = AttachCommitter::Precheck(job, servers, plan);
  std::ranges::move(CheckCanReplace(servers, plan), std::back_inserter(checks));
  return checks;
}

void ReplaceCommitter::Prepare(const Context& context,
                               const std::vector<journal::PartRecord>& parts,
                               std::vector<Replacement>& replacements) const {
  AttachCommitter::Prepare(context, parts, replacements);
  const std::set<std::string> partitions = PartitionsToReplace(context.log.Manifests());
  for (const std::string& id : PartitionsOf(parts)) {
    if (partitions.contains(id)) continue;
    throw Error(ErrorKind::kCheck,
                "a view gives " + context.plan.recipe.layout.local.name +
                    " rows for the partition " + id + ", in which the source keeps none",
                "leave the rows of that partition out of the input");
  }
  Retry(context.retry_policy(), "counting old rows", context.notify,
        [&] { replacements = PlanReplacements(context.servers, context.plan, parts, partitions); });
  uint64_t rejected = 0;
  for (const Manifest& manifest : context.log.Manifests()) rejected += manifest.rows.rejected;
  // The rows of a view's table say little, since merges fold them.
  if (context.plan.table.empty()) CheckReplacements(context.request, replacements, rejected);
  for (const ReplicaParts& group : GroupByReplica(context.plan, parts))
    CreateStagingTable(context, group);
}

void ReplaceCommitter::Commit(const Context& context, bool /*fresh*/) const {
  const std::vector<journal::PartRecord> parts = context.log.Parts();
  const std::set<std::string> partitions = PartitionsToReplace(context.log.Manifests());
  std::vector<ReplicaParts> groups = GroupByReplica(context.plan, parts);
  // No shard replaces anything until all are ready to.
  InParallel(groups.size(), [&](size_t i) { FillStagingTable(context, groups[i]); });
  InParallel(groups.size(), [&](size_t i) { ReplacePartitions(context, groups[i], partitions); });
}

std::vector<journal::PartRecord> ReplaceCommitter::Outcome(const Context& context) const {
  return ReplacedParts(context);
}

std::set<std::string> ReplaceCommitter::Staged(const Context& context,
                                               const ReplicaParts& group) const {
  return OwnerOfStaged(context).Staged(context, group);
}

void ReplaceCommitter::TakeAnswer(const Context& context, journal::PartRecord record,
                                  bool attached) const {
  OwnerOfStaged(context).TakeAnswer(context, std::move(record), attached);
}

Swept ReplaceCommitter::Sweep(const Context& context) const {
  return OwnerOfStaged(context).Sweep(context);
}

void ReplaceCommitter::Withdraw(const Context& context) const { DropStagingTables(context); }

}  // namespace partload::commit
