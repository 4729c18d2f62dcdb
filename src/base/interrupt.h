// Requests to stop at the next safe point. SIGINT and SIGTERM ask every job of the process to stop;
// a Cancellation asks one.
#pragma once

#include <atomic>

#include "base/units.h"

namespace partload {

// After this, the first signal only sets a flag; a second ends the process at once.
void CatchInterrupts();

// The signal that asked for a stop, or 0.
int InterruptSignal();

// One job's request to stop. The functions below are about the job that the calling thread works
// for. Threads outside any CancellationScope all work for one job.
class Cancellation {
 public:
  static Cancellation& OfThisThread();

  // Any thread may call it.
  void Cancel() { cancelled_ = true; }

 private:
  friend class InterruptShield;
  friend bool StopRequested();
  friend bool ShouldStop();

  std::atomic<bool> cancelled_ = false;
  std::atomic<int> shields_ = 0;
};

// While it exists, this thread and those that it starts with InParallel() work for that job.
class CancellationScope {
 public:
  explicit CancellationScope(Cancellation& job);
  CancellationScope(const CancellationScope&) = delete;
  CancellationScope& operator=(const CancellationScope&) = delete;
  ~CancellationScope();

 private:
  Cancellation& outer_;
};

bool StopRequested();

// Whether a stop was requested and the job has no InterruptShield.
bool ShouldStop();

// Throws kInterrupted if ShouldStop().
void ThrowIfInterrupted();

// Sleeps, calling ThrowIfInterrupted() as it does.
void SleepFor(Duration duration);

// While one exists, the job's threads run on through a request to stop.
class InterruptShield {
 public:
  InterruptShield();
  InterruptShield(const InterruptShield&) = delete;
  InterruptShield& operator=(const InterruptShield&) = delete;
  ~InterruptShield();

 private:
  Cancellation& job_ = Cancellation::OfThisThread();
};

}  // namespace partload
