#include "base/interrupt.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "base/error.h"

namespace partload {
namespace {

std::atomic<int> caught_signal = 0;
Cancellation unscoped_job;
thread_local Cancellation* current_job = &unscoped_job;

void OnInterrupt(int signal) {
  if (caught_signal.exchange(signal) != 0) _exit(128 + signal);
}

}  // namespace

void CatchInterrupts() {
  struct sigaction action{};
  action.sa_handler = OnInterrupt;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

int InterruptSignal() { return caught_signal; }

Cancellation& Cancellation::OfThisThread() { return *current_job; }

CancellationScope::CancellationScope(Cancellation& job) : outer_(*current_job) {
  current_job = &job;
}

CancellationScope::~CancellationScope() { current_job = &outer_; }

bool StopRequested() { return caught_signal != 0 || current_job->cancelled_; }

bool ShouldStop() { return StopRequested() && current_job->shields_ == 0; }

void ThrowIfInterrupted() {
  if (!ShouldStop()) return;
  throw Error(ErrorKind::kInterrupted, caught_signal == SIGINT ? "interrupted" : "terminated");
}

void SleepFor(Duration duration) {
  const SteadyClock::time_point start = SteadyClock::now();
  for (Duration left = duration; left.count() > 0; left = duration - Since(start)) {
    ThrowIfInterrupted();
    std::this_thread::sleep_for(std::min(left, Duration(50)));
  }
}

InterruptShield::InterruptShield() { ++job_.shields_; }

InterruptShield::~InterruptShield() { --job_.shields_; }

}  // namespace partload
