#pragma once

#include <cstdint>

#include "base/units.h"

namespace partload {

// Tells the time and waits, so that a test can do both at no cost.
class Clock {
 public:
  virtual ~Clock() = default;

  // The machine's. Its Sleep() throws kInterrupted as SleepFor() does.
  static Clock& Real();

  virtual Duration Uptime() = 0;  // Never goes back.
  virtual int64_t UnixSeconds() = 0;
  virtual void Sleep(Duration duration) = 0;
};

}  // namespace partload
