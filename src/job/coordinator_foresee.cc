// What the Coordinator tells its user before it acts.
#include <mutex>
#include <utility>

#include "commit/replace/replace.h"
#include "job/coordinator.h"
#include "job/decide.h"
#include "job/rehearsal.h"
#include "precheck/history.h"
#include "precheck/ttl.h"
#include "write/expiry.h"

namespace partload::job {

std::vector<Check> Coordinator::CheckHistory(const SortedInputs& sorted) {
  std::vector<Check> checks;
  const auto add = [&](const std::optional<Check>& check) {
    if (check) checks.push_back(*check);
  };
  const bool name_is_loaded = summary_.already_loaded && summary_.rows_attached > 0;
  if (name_is_loaded || !sorted.loaded.empty()) {
    add(precheck::CheckNotEmptied(
        planner_->servers(), now_,
        name_is_loaded ? "the job " + job_.name : FormatCount(sorted.loaded.size(), "file")));
  }
  const std::optional<journal::TableKey> table =
      journal_ && !job_.loads_regardless() ? journal_->FindTable(table_ids_) : std::nullopt;
  if (table) add(precheck::CheckForCopies(*journal_, *table, sorted.wanted));
  return checks;
}

void Coordinator::WarnOfExpiry(const std::vector<Manifest>& manifests) {
  int64_t first = 0;
  for (const Manifest& manifest : manifests) first = write::Earlier(first, manifest.first_expiry);
  const std::optional<Check> check = precheck::CheckExpiry(first);
  if (check && !std::exchange(warned_of_expiry_, true)) reporter_.Checks({*check});
}

// A sample would not do: one stray row in the last file replaces a whole partition.
void Coordinator::ForeseeReplacements(const std::vector<Input>& inputs) {
  Rehearsal rehearsal(now_, job_, *pool_, work_dir(), reporter_);
  std::mutex mutex;
  std::vector<Manifest> manifests;
  const RowCounts rows = rehearsal.Read(
      inputs, {.batch_bytes = BatchBytes(), .workers = pool_->width(), .patience = job_.patience},
      [&](const Manifest& manifest) {
        rehearsal.Discard(manifest.parts);
        const std::lock_guard lock(mutex);
        manifests.push_back(manifest);
      });
  WarnOfExpiry(manifests);
  summary_.replacements =
      commit::PlanReplacements(planner_->servers(), now_, StagedPartsOf(manifests, now_),
                               commit::PartitionsToReplace(manifests));
  commit::CheckReplacements(job_, summary_.replacements, rows.rejected);
}

}  // namespace partload::job
