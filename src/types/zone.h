#pragma once

#include <cctz/time_zone.h>

#include <cstdint>
#include <string>
#include <vector>

#include "types/date.h"

namespace partload::types {

// A time zone, from the system's database. One thread uses it at a time.
class Zone {
 public:
  // Throws kCheck if there is none of that name.
  explicit Zone(const std::string& name);

  // The Unix time at which its clocks show `second` of `day`. Where they show it twice or skip it,
  // the earlier of the two candidates, as in ClickHouse.
  int64_t ToUnixTime(int day, int second) {
    const int64_t local = day * kSecondsPerDay + second;
    if (days_.empty()) return local;
    const Day& known = days_[static_cast<size_t>(day) % kDays];
    return known.number == day ? local - known.offset : LookUp(day, second);
  }

  // What its clocks show at `unix_time`, in seconds since 1970-01-01 00:00:00.
  int64_t ToLocalTime(int64_t unix_time) const;

 private:
  static constexpr size_t kDays = 4096;

  // A day on which the clocks do not change.
  struct Day {
    int number = INT32_MIN;
    int offset = 0;
  };

  int64_t LookUp(int day, int second);

  cctz::time_zone zone_;
  std::vector<Day> days_;  // Empty for UTC.
};

}  // namespace partload::types
