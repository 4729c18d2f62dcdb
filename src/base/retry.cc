#include "base/retry.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"

namespace partload {

Duration RetryPolicy::Pause(int retry) const {
  return std::min(first_pause * (1 << std::min(retry - 1, 16)), longest_pause);
}

void Retry(const RetryPolicy& policy, std::string_view action, const Notify& notify,
           const std::function<void()>& attempt) {
  for (int retry = 0;; ++retry) {
    try {
      attempt();
      if (retry > 0 && notify) notify(fmt::format("{}: recovered on retry {}", action, retry));
      return;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kTemporary || retry >= policy.retries) throw;
      if (notify) {
        notify(fmt::format("{}: {}; retry {} of {}", action, error.message(), retry + 1,
                           policy.retries));
      }
    }
    policy.clock->Sleep(policy.Pause(retry + 1));
  }
}

}  // namespace partload
