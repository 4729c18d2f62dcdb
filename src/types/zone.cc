#include "types/zone.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"

namespace partload::types {

Zone::Zone(const std::string& name) {
  if (name.empty() || name == "UTC" || name == "Etc/UTC") return;
  if (!cctz::load_time_zone(name, &zone_)) {
    throw Error(ErrorKind::kCheck, fmt::format("this machine does not know the time zone {}", name),
                "install or update the tzdata package");
  }
  days_.resize(kDays);
}

int64_t Zone::ToLocalTime(int64_t unix_time) const {
  return unix_time + zone_.lookup(cctz::time_point<cctz::seconds>(cctz::seconds(unix_time))).offset;
}

int64_t Zone::LookUp(int day, int second) {
  const auto at = [&](int64_t seconds) {
    const auto found = zone_.lookup(cctz::civil_second() + (day * kSecondsPerDay + seconds));
    return std::min(found.pre, found.post).time_since_epoch().count();
  };
  const int64_t start = at(0);
  if (at(kSecondsPerDay - 1) - start != kSecondsPerDay - 1) return at(second);
  days_[static_cast<size_t>(day) % kDays] = {day, static_cast<int>(day * kSecondsPerDay - start)};
  return start + second;
}

}  // namespace partload::types
