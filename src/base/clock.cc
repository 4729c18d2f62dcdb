#include "base/clock.h"

#include <ctime>

#include "base/interrupt.h"

namespace partload {
namespace {

class RealClock : public Clock {
 public:
  Duration Uptime() override { return Since(SteadyClock::time_point()); }
  int64_t UnixSeconds() override { return std::time(nullptr); }
  void Sleep(Duration duration) override { SleepFor(duration); }
};

}  // namespace

Clock& Clock::Real() {
  static RealClock clock;
  return clock;
}

}  // namespace partload
