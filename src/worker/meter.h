#pragma once

#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "format/context.h"
#include "worker/task.h"

namespace partload::worker {

// Keeps one attempt's progress, and charges the reading thread's time to what it waits on.
class Meter {
 public:
  explicit Meter(const StageListener& listener) : listener_(listener) {}

  template <typename Change>
  void Update(const Change& change) {
    const std::lock_guard lock(mutex_);
    change(progress_);
    listener_.progress(progress_);
  }

  // Runs a step of the builder in the middle of reading.
  template <typename Step>
  void Build(const Step& step) {
    Enter("build");
    step();
    Enter("read");
  }

  void Read(const format::ReadCounts& counts) {
    Update([&](StageProgress& progress) {
      progress.rows_read = counts.rows;
      progress.bytes_read = counts.bytes;
    });
  }

  void Spill(uint64_t spilled_rows, uint64_t returned_rows) {
    Update([&](StageProgress& progress) {
      progress.rows_spilled += spilled_rows;
      progress.rows_unspilled += returned_rows;
    });
  }

  void Ship(size_t parts, Duration took) {
    Update([&](StageProgress& progress) {
      progress.parts_staged += parts;
      progress.shipping += took;
    });
  }

  void Enter(const char* stage) {
    Update([&](StageProgress& progress) {
      const SteadyClock::time_point now = SteadyClock::now();
      spent_[progress.waiting_on] += now - std::exchange(entered_, now);
      progress.waiting_on = stage;
      progress.reading = std::chrono::duration_cast<Duration>(spent_["read"]);
      progress.building = std::chrono::duration_cast<Duration>(spent_["build"]);
    });
  }

 private:
  const StageListener& listener_;
  std::mutex mutex_;
  StageProgress progress_;
  SteadyClock::time_point entered_ = SteadyClock::now();
  std::map<std::string, SteadyClock::duration> spent_;
};

}  // namespace partload::worker
