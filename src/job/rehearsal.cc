#include "job/rehearsal.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <optional>
#include <utility>

#include "base/file.h"
#include "base/parallel.h"
#include "base/text.h"
#include "job/dispatch.h"
#include "worker/rehearsal_staging.h"

namespace partload::job {
namespace {

std::shared_ptr<const Plan> RehearsalPlan(Plan plan, const std::string& work_dir) {
  plan.job_id = "rehearsal";
  plan.recipe.method = Method::kParts;
  plan.recipe.read.rejects_dir.clear();
  plan.recipe.views.clear();
  plan.fed.clear();
  plan.placement.spool_dir = work_dir + "/rehearsal";
  MakeDirectories(plan.placement.spool_dir);
  return std::make_shared<const Plan>(std::move(plan));
}

}  // namespace

Rehearsal::Rehearsal(Plan plan, const Job& job, executor::WorkerPool& pool,
                     const std::string& work_dir, Reporter& reporter)
    : plan_(RehearsalPlan(std::move(plan), work_dir)),
      job_(job),
      pool_(pool),
      reporter_(reporter) {}

Manifest Rehearsal::Build(const Batch& batch, uint64_t max_errors) {
  const worker::StageListener listener{
      [&](const worker::StageProgress& progress) { reporter_.Staging(batch.number, progress); },
      reporter_.warner()};
  Manifest manifest;
  uint64_t attempt = 0;
  Retry({.retries = BatchRetries(*plan_, batch)}, fmt::format("batch {}", batch.number),
        listener.notify,
        [&] { manifest = pool_.Stage(plan_, {batch, ++attempt, max_errors}, listener); });
  reporter_.Staged(batch.number);
  return manifest;
}

RowCounts Rehearsal::Read(const std::vector<Input>& inputs, const format::CutOptions& options,
                          const std::function<void(const Manifest&)>& take) {
  uint64_t bytes = 0;
  for (const Input& input : inputs) bytes += input.size;
  if (std::ranges::all_of(inputs, &Input::repeatable)) reporter_.ExpectBytes(bytes);
  const std::unique_ptr<format::Batcher> batcher =
      format::CutInputs(plan_->recipe, job_.secrets, inputs, options);

  std::mutex mutex;  // Guards these, and the batcher.
  uint64_t batches = 0;
  RowCounts rows;
  std::optional<Error> failure;
  const auto work = [&] {
    std::unique_lock lock(mutex);
    while (std::optional<Batch> batch = failure ? std::nullopt : batcher->Next()) {
      batch->number = ++batches;
      const uint64_t max_errors =
          job_.read.max_errors - std::min(job_.read.max_errors, rows.rejected);
      lock.unlock();
      const Manifest manifest = Build(*batch, max_errors);
      take(manifest);
      lock.lock();
      rows += manifest.rows;
      CheckRejected(*plan_, rows.rejected);
    }
  };
  InParallel(
      pool_.width(),
      [&](size_t) {
        try {
          work();
        } catch (...) {
          const std::lock_guard lock(mutex);
          if (!failure) failure = CurrentError();
          pool_.Cancel();
        }
      },
      pool_.width());
  if (failure) throw Error(*failure);
  return rows;
}

std::vector<std::vector<std::string>> Rehearsal::Query(const std::vector<StagedPart>& parts,
                                                       const std::string& select) {
  std::vector<std::vector<std::string>> rows;
  for (const std::string& line : Split(Trim(pool_.Query(plan_, parts, select)), '\n')) {
    rows.push_back(Split(line, '\t'));
  }
  return rows;
}

void Rehearsal::Discard(const std::vector<StagedPart>& parts) const {
  for (const BuiltPart& part : worker::RehearsedParts(*plan_, parts)) RemoveTree(part.path);
}

}  // namespace partload::job
