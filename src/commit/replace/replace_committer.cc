#include "commit/replace/replace_committer.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/parallel.h"
#include "commit/attach/server_parts.h"
#include "commit/replace/replace.h"
#include "model/release.h"

namespace partload::commit {
namespace {

void CheckReplacements(const Job& request, const std::vector<Replacement>& replacements,
                       uint64_t rejected) {
  if (rejected > 0) {
    throw Error(ErrorKind::kBadInput,
                fmt::format("{} rejected, so the new partitions would be incomplete",
                            FormatCount(rejected, "row")),
                "run without --max-errors to see the first bad row, and mend the input");
  }
  for (const Replacement& partition : replacements) {
    if (request.allow_shrink || partition.new_rows * 10 >= partition.old_rows) continue;
    throw Error(
        ErrorKind::kCheck,
        fmt::format("partition {} would shrink from {} to {}", partition.partition_id,
                    FormatCount(partition.old_rows, "row"), FormatCount(partition.new_rows)),
        "check that the input is complete; if it is, add --allow-shrink");
  }
}

std::vector<Check> CheckCanReplace(const cluster::Servers& servers, const Plan& plan) {
  const Layout& layout = plan.recipe.layout;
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
  Retry(context.retry_policy(), "counting old rows", context.notify,
        [&] { replacements = PlanReplacements(context, parts); });
  uint64_t rejected = 0;
  for (const Manifest& manifest : context.log.Manifests()) rejected += manifest.rows.rejected;
  CheckReplacements(context.request, replacements, rejected);
  for (const ReplicaParts& group : GroupByReplica(context.plan, parts))
    CreateStagingTable(context, group);
}

void ReplaceCommitter::Commit(const Context& context, bool /*fresh*/) const {
  const std::vector<journal::PartRecord> parts = context.log.Parts();
  const std::set<std::string> partitions = PartitionsOf(parts);
  std::vector<ReplicaParts> groups = GroupByReplica(context.plan, parts);
  // No shard replaces anything until all are ready to.
  InParallel(groups.size(), [&](size_t i) { FillStagingTable(context, groups[i]); });
  InParallel(groups.size(), [&](size_t i) { ReplacePartitions(context, groups[i], partitions); });
}

void ReplaceCommitter::Withdraw(const Context& context) const { DropStagingTables(context); }

}  // namespace partload::commit
