// SIGINT and SIGTERM as a request to stop at the next safe point.
#pragma once

#include "base/units.h"

namespace partload {

// After this, the first signal only sets a flag; a second ends the process at once.
void CatchInterrupts();

// The signal that asked for a stop, or 0.
int InterruptSignal();

// Whether a stop was asked for and no InterruptShield exists.
bool ShouldStop();

// Throws kInterrupted if ShouldStop().
void ThrowIfInterrupted();

// Sleeps, calling ThrowIfInterrupted() as it does.
void SleepFor(Duration duration);

// While one exists, work in every thread runs on through a first signal.
class InterruptShield {
 public:
  InterruptShield();
  InterruptShield(const InterruptShield&) = delete;
  InterruptShield& operator=(const InterruptShield&) = delete;
  ~InterruptShield();
};

}  // namespace partload
