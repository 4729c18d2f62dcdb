// Gathers progress from a job's threads and passes it to the observer, one call at a time.
#pragma once

#include <map>
#include <mutex>

#include "base/retry.h"
#include "job/events.h"
#include "worker/task.h"

namespace partload::job {

class Reporter {
 public:
  explicit Reporter(Observer& observer) : observer_(observer) {}

  void Checks(const std::vector<Check>& checks);
  void Planned(const Plan& plan, const Outline& outline);
  void Note(const std::string& message);
  void Warn(const std::string& message);
  Notify warner();

  void ExpectBytes(uint64_t bytes);
  // Replaces what the batch reported before, so a retry does not count twice.
  void Staging(uint64_t batch, const worker::StageProgress& progress);
  void Staged(uint64_t batch);
  void Committing(uint64_t parts);
  void Attached(uint64_t parts);
  void Committed(Duration took);

  bool has_committed();  // Whether this run has begun on any commit's parts.
  uint64_t rows_read();
  StageTimes times();

 private:
  void Publish();

  std::mutex mutex_;
  Observer& observer_;
  Progress done_;  // Without the batches under way.
  StageTimes times_;
  bool has_committed_ = false;
  std::map<uint64_t, worker::StageProgress> under_way_;
};

}  // namespace partload::job
