#pragma once

#include <algorithm>
#include <cstdint>

#include "base/interrupt.h"
#include "base/units.h"

namespace partload::store {

// Holds one copy to a rate. A rate of 0 is no limit.
class Pacer {
 public:
  explicit Pacer(uint64_t bytes_per_second) : rate_(bytes_per_second) {}

  // How much to move at a time: a tenth of a second's worth at most.
  size_t piece_bytes() const {
    return rate_ == 0 ? kLargestPiece : std::clamp<uint64_t>(rate_ / 10, 1, kLargestPiece);
  }

  // Waits until `bytes` more are due, and obeys a request to stop. A stall earns no burst.
  void Pass(uint64_t bytes) {
    ThrowIfInterrupted();
    if (rate_ == 0) return;
    const std::chrono::duration<double> cost(static_cast<double>(bytes) / rate_);
    const SteadyClock::time_point now = SteadyClock::now();
    due_ = std::max(due_ + std::chrono::ceil<SteadyClock::duration>(cost), now - Duration(50));
    if (due_ > now) SleepFor(std::chrono::ceil<Duration>(due_ - now));
  }

 private:
  static constexpr uint64_t kLargestPiece = 256 * kKiB;

  const uint64_t rate_;
  SteadyClock::time_point due_ = SteadyClock::now();
};

}  // namespace partload::store
