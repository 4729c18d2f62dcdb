#pragma once

#include <sys/types.h>

#include "base/units.h"
#include "model/plan.h"
#include "worker/task.h"

namespace partload::executor {

// Tells when a worker that is alive has got nowhere with a batch for the time-out: its counts stand
// still, and it uses next to no CPU. Waits that have a time-out of their own, or that may last for
// ever, do not count: for a copy, for a pipe, for the network, and for the user's clickhouse-local.
class StallWatch {
 public:
  StallWatch(pid_t worker, const Plan& plan, const Batch& batch, Duration timeout);

  // Takes each of the worker's reports, and the time since the one before. Throws kTemporary.
  void Note(const worker::StageProgress& progress, Duration elapsed);

 private:
  bool MayWait(const worker::StageProgress& progress) const;
  Duration CpuTime() const;

  const pid_t worker_;
  const Duration timeout_;
  const bool waits_for_input_;
  const bool waits_for_program_;
  uint64_t counts_ = 0;  // The sum of the last report's.
  Duration still_{0};    // How long they have been the same, in the current period.
  Duration cpu_before_;  // At the start of that.
};

}  // namespace partload::executor
