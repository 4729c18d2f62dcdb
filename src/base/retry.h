// Bounded retries of temporary failures.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/units.h"

namespace partload {

// Receives one line for the user. May be called from any thread.
using Notify = std::function<void(const std::string& message)>;

struct RetryPolicy {
  int retries = 6;                       // After the first try.
  Duration first_pause = Duration(250);  // Doubles each time.
  Duration longest_pause = std::chrono::seconds(15);
  Clock* clock = &Clock::Real();

  // The pause before retry number `retry`, counted from 1.
  Duration Pause(int retry) const;
};

// Calls `attempt` until it does not throw kTemporary, and rethrows the last failure when the
// retries run out. Each retry and the recovery go to `notify`, which may be empty.
void Retry(const RetryPolicy& policy, std::string_view action, const Notify& notify,
           const std::function<void()>& attempt);

}  // namespace partload
