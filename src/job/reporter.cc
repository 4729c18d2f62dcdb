#include "job/reporter.h"

#include <algorithm>

namespace partload::job {
namespace {

void AddStageProgress(const worker::StageProgress& batch, Progress& sum) {
  sum.rows_read += batch.rows_read;
  sum.bytes_read += batch.bytes_read;
  sum.rows_spilled += batch.rows_spilled;
  sum.rows_unspilled += batch.rows_unspilled;
  sum.parts_built += batch.parts_built;
  sum.parts_staged += batch.parts_staged;
}

}  // namespace

void Reporter::Checks(const std::vector<Check>& checks) {
  const std::lock_guard lock(mutex_);
  observer_.OnChecks(checks);
}

void Reporter::Planned(const Plan& plan, const Outline& outline) {
  const std::lock_guard lock(mutex_);
  observer_.OnPlan(plan, outline);
}

void Reporter::Note(const std::string& message) {
  const std::lock_guard lock(mutex_);
  observer_.OnNote(message);
}

void Reporter::Warn(const std::string& message) {
  const std::lock_guard lock(mutex_);
  observer_.OnWarning(message);
}

Notify Reporter::warner() {
  return [this](const std::string& message) { Warn(message); };
}

void Reporter::ExpectBytes(uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  done_.bytes_total = bytes;
}

void Reporter::Staging(uint64_t batch, const worker::StageProgress& progress) {
  const std::lock_guard lock(mutex_);
  done_.phase = Progress::Phase::kStage;
  under_way_[batch] = progress;
  Publish();
}

void Reporter::Staged(uint64_t batch) {
  const std::lock_guard lock(mutex_);
  const worker::StageProgress& last = under_way_[batch];
  AddStageProgress(last, done_);
  times_.read += last.reading;
  times_.build += last.building;
  times_.ship += last.shipping;
  under_way_.erase(batch);
  Publish();
}

void Reporter::Committing(uint64_t parts) {
  const std::lock_guard lock(mutex_);
  has_committed_ |= parts > 0;
  done_.phase = Progress::Phase::kCommit;
  done_.parts_attached = 0;
  done_.parts_to_attach = parts;
  Publish();
}

void Reporter::Attached(uint64_t parts) {
  const std::lock_guard lock(mutex_);
  done_.parts_attached = std::min(done_.parts_attached + parts, done_.parts_to_attach);
  Publish();
}

void Reporter::Committed(Duration took) {
  const std::lock_guard lock(mutex_);
  times_.commit += took;
}

bool Reporter::has_committed() {
  const std::lock_guard lock(mutex_);
  return has_committed_;
}

uint64_t Reporter::rows_read() {
  const std::lock_guard lock(mutex_);
  return done_.rows_read;
}

StageTimes Reporter::times() {
  const std::lock_guard lock(mutex_);
  return times_;
}

void Reporter::Publish() {
  Progress progress = done_;
  std::map<std::string, int> votes;
  for (const auto& [number, batch] : under_way_) {
    AddStageProgress(batch, progress);
    if (++votes[batch.waiting_on] > votes[progress.waiting_on]) {
      progress.waiting_on = batch.waiting_on;
    }
  }
  if (progress.phase == Progress::Phase::kCommit) progress.waiting_on = "attach";
  observer_.OnProgress(progress);
}

}  // namespace partload::job
