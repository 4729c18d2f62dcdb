#include "base/timer.h"

#include <ctime>

#include "base/interrupt.h"

namespace partload {
namespace {

class RealTimer : public Timer {
 public:
  Duration Uptime() override { return Since(Clock::time_point()); }
  int64_t UnixSeconds() override { return std::time(nullptr); }
  void Sleep(Duration duration) override { SleepFor(duration); }
};

}  // namespace

Timer& Timer::Real() {
  static RealTimer timer;
  return timer;
}

}  // namespace partload
