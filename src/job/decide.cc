#include "job/decide.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/failpoint.h"
#include "base/interrupt.h"
#include "base/parallel.h"
#include "job/dispatch.h"
#include "job/save_mode.h"

namespace partload::job {
namespace {

// The names of its parts that are not where the commit will need them.
std::vector<std::string> MissingParts(const HeldJob& job, const commit::Context& table,
                                      const commit::ReplicaParts& group) {
  const bool is_destination = std::ranges::count(group.shard->destinations, group.replica) > 0;
  const std::set<std::string> present = is_destination && !group.parts.empty()
                                            ? job.committer().Staged(table, group)
                                            : std::set<std::string>();
  std::vector<std::string> missing;
  for (const journal::PartRecord& record : group.parts) {
    if (!present.contains(record.part.name)) missing.push_back(record.part.name);
  }
  return missing;
}

// Forgets the manifest of each batch that must be staged again, and returns whether there was none.
bool StagedPartsAreThere(HeldJob& job) {
  const std::vector<Manifest> manifests = job.log().Manifests();
  std::set<uint64_t> lost;
  const auto look = [&](const commit::Context& table) {
    const std::vector<commit::ReplicaParts> groups =
        commit::GroupByReplica(table.plan, StagedPartsOf(manifests, table.plan));
    std::vector<std::vector<std::string>> missing(groups.size());
    InParallel(groups.size(), [&](size_t i) { missing[i] = MissingParts(job, table, groups[i]); });
    for (const std::vector<std::string>& names : missing) {
      for (const std::string& name : names) lost.insert(StagedName::Parse(name).value().batch);
    }
  };
  job.RetryStep("the check before the commit", [&] {
    job.CheckClusterAgain();
    job.ForEachTable(*job.plan(), look);
  });
  for (const uint64_t batch : lost) job.log().ForgetManifest(batch);
  return lost.empty();
}

void Decide(HeldJob& job, std::vector<commit::Replacement>& replacements) {
  const std::vector<Manifest> manifests = job.log().Manifests();
  job.ForEachTable(*job.plan(), [&](const commit::Context& table) {
    std::vector<commit::Replacement> of_view;
    job.committer().Prepare(table, StagedPartsOf(manifests, table.plan),
                            table.plan.table.empty() ? replacements : of_view);
  });
  if (journal::Ledger* ledger = job.ledger(); ledger != nullptr && !job.request().again) {
    std::string work;
    job.RetryStep("the ledger", [&] { work = ledger->WorkDoneElsewhere(job.log()); });
    if (!work.empty()) {
      throw Error(ErrorKind::kCheck,
                  fmt::format("another machine has committed {} meanwhile", work),
                  "run the same command again, to load what is left");
    }
  }
  PrepareSaveMode(job);
  ThrowIfInterrupted();
  Failpoint("commit.checked");
  job.log().Decide();
  Failpoint("commit.decided");
}

bool CanBeStaged(const journal::BatchRecord& record) {
  const std::vector<Slice>& slices = record.batch.slices;
  const auto is_resumable = [](const Slice& slice) { return slice.input.resumable(); };
  return record.manifest || (!slices.empty() && std::ranges::all_of(slices, is_resumable));
}

}  // namespace

std::vector<journal::PartRecord> StagedPartsOf(const std::vector<Manifest>& manifests,
                                               const Plan& table) {
  std::vector<journal::PartRecord> parts;
  for (const Manifest& manifest : manifests) {
    for (const StagedPart& part : manifest.parts) {
      if (part.table == table.table) parts.push_back({.part = part});
    }
  }
  return parts;
}

void DecideBatches(HeldJob& job, executor::Executor& executor,
                   std::vector<commit::Replacement>& replacements) {
  constexpr int kMostRestagings = 2;
  for (int round = 0; !StagedPartsAreThere(job); ++round) {
    if (round == kMostRestagings || !std::ranges::all_of(job.log().Batches(), CanBeStaged)) {
      throw Error(ErrorKind::kTemporary,
                  "staged parts have gone from detached/, or their replica is down",
                  "load the input again");
    }
    job.services().reporter.Warn(
        "staged parts have gone, or their replica is down; staging them again");
    StageBatches(job, executor, nullptr, 0);
  }
  Decide(job, replacements);
}

}  // namespace partload::job
