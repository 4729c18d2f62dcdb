#include "job/decide.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/failpoint.h"
#include "base/interrupt.h"
#include "base/parallel.h"
#include "commit/attach/server_parts.h"
#include "commit/insert/insert.h"
#include "precheck/prechecks.h"
#include "store/shell/detached.h"

namespace partload::job {
namespace {

std::vector<journal::PartRecord> StagedPartsOf(const std::vector<Manifest>& manifests) {
  std::vector<journal::PartRecord> parts;
  for (const Manifest& manifest : manifests) {
    for (const StagedPart& part : manifest.parts) parts.push_back({.part = part});
  }
  return parts;
}

// The names of its parts that are not where the commit will need them.
std::vector<std::string> MissingParts(HeldJob& job, const Plan& plan,
                                      const commit::ReplicaParts& group) {
  std::set<std::string> present;
  if (std::ranges::count(group.shard->destinations, group.replica) > 0 && !group.parts.empty()) {
    const Replica& replica = group.shard->replicas[group.replica];
    if (plan.method == Method::kParts) {
      const std::vector<std::string> names =
          store::Detached(job.services().planner.nodes().For(replica), replica.data_path).List();
      present.insert(names.begin(), names.end());
    }
    for (const journal::PartRecord& record : group.parts) {
      if (plan.method == Method::kInsert && PathExists(commit::SpoolPath(plan, record.part.name))) {
        present.insert(record.part.name);
      }
    }
  }
  std::vector<std::string> missing;
  for (const journal::PartRecord& record : group.parts) {
    if (!present.contains(record.part.name)) missing.push_back(record.part.name);
  }
  return missing;
}

void CheckReplacements(const Job& request, const std::vector<commit::Replacement>& replacements,
                       uint64_t rejected) {
  if (rejected > 0) {
    throw Error(ErrorKind::kBadInput,
                fmt::format("{} rejected, so the new partitions would be incomplete",
                            FormatCount(rejected, "row")),
                "run without --max-errors to see the first bad row, and mend the input");
  }
  for (const commit::Replacement& partition : replacements) {
    if (request.allow_shrink || partition.new_rows * 10 >= partition.old_rows) continue;
    throw Error(
        ErrorKind::kCheck,
        fmt::format("partition {} would shrink from {} to {}", partition.partition_id,
                    FormatCount(partition.old_rows, "row"), FormatCount(partition.new_rows)),
        "check that the input is complete; if it is, add --allow-shrink");
  }
}

void CheckPartitionCount(HeldJob& job, const Plan& plan,
                         const std::vector<journal::PartRecord>& parts) {
  uint64_t most = 0;
  for (const commit::ReplicaParts& group : commit::GroupByReplica(plan, parts)) {
    most = std::max<uint64_t>(most, group.parts.size());
  }
  const Check check = precheck::CheckPartitions(plan, commit::PartitionsOf(parts).size(), most);
  if (check.level == Check::Level::kWarn) job.services().reporter.Warn(check.message);
  precheck::ThrowIfFailed({check});
}

}  // namespace

bool StagedPartsAreThere(HeldJob& job) {
  const std::vector<journal::PartRecord> parts = StagedPartsOf(job.log().Manifests());
  std::set<uint64_t> lost;
  job.RetryStep("the check before the commit", [&] {
    job.CheckClusterAgain();
    const std::shared_ptr<const Plan> plan = job.plan();
    const std::vector<commit::ReplicaParts> groups = commit::GroupByReplica(*plan, parts);
    std::vector<std::vector<std::string>> missing(groups.size());
    InParallel(groups.size(), [&](size_t i) { missing[i] = MissingParts(job, *plan, groups[i]); });
    for (const std::vector<std::string>& names : missing) {
      for (const std::string& name : names) lost.insert(StagedName::Parse(name).value().batch);
    }
  });
  for (const uint64_t batch : lost) job.log().ForgetManifest(batch);
  return lost.empty();
}

void Decide(HeldJob& job, std::vector<commit::Replacement>& replacements) {
  const std::shared_ptr<const Plan> plan = job.plan();
  const std::vector<Manifest> manifests = job.log().Manifests();
  const std::vector<journal::PartRecord> parts = StagedPartsOf(manifests);
  if (plan->method == Method::kParts) CheckPartitionCount(job, *plan, parts);
  if (job.request().replace_partitions) {
    job.RetryStep("counting old rows",
                  [&] { replacements = commit::PlanReplacements(job.ContextFor(*plan), parts); });
    uint64_t rejected = 0;
    for (const Manifest& manifest : manifests) rejected += manifest.rows.rejected;
    CheckReplacements(job.request(), replacements, rejected);
    for (const commit::ReplicaParts& group : commit::GroupByReplica(*plan, parts)) {
      commit::CreateStagingTable(job.ContextFor(*plan), group);
    }
  }
  if (journal::Ledger* ledger = job.ledger(); ledger != nullptr && !job.request().again) {
    std::string work;
    job.RetryStep("the ledger", [&] { work = ledger->WorkDoneElsewhere(job.log()); });
    if (!work.empty()) {
      throw Error(ErrorKind::kCheck,
                  fmt::format("another machine has committed {} meanwhile", work),
                  "run the same command again, to load what is left");
    }
  }
  ThrowIfInterrupted();
  Failpoint("commit.checked");
  job.log().Decide();
  Failpoint("commit.decided");
}

}  // namespace partload::job
