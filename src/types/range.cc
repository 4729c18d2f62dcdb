#include "types/range.h"

#include <cctz/civil_time.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "types/date.h"
#include "types/digits.h"

namespace partload::types {
namespace {

Range DaysOfYears(int first, int last) { return {DayNumber(first, 1, 1), DayNumber(last, 12, 31)}; }

// All the ticks of those seconds, as far as 64 bits go.
Range TicksOf(Range seconds, int scale) {
  const __int128_t ticks = kPowersOfTen[scale];
  return {static_cast<int64_t>(std::max<__int128_t>(seconds.first * ticks, INT64_MIN)),
          static_cast<int64_t>(std::min<__int128_t>((seconds.last + 1) * ticks - 1, INT64_MAX))};
}

}  // namespace

bool HasFarYears(std::string_view server_version) {
  const std::vector<std::string> parts = Split(server_version, '.');
  if (parts.size() < 2) return false;
  return ParseUnsigned(parts[0]).value_or(0) * 100 + ParseUnsigned(parts[1]).value_or(0) >= 2607;
}

Range StoredRange(const Type& type, bool far_years) {
  if (type.kind == Kind::kDate) return {0, UINT16_MAX};
  if (type.kind == Kind::kDate32) return DaysOfYears(kFirstYear, kLastYear);
  if (type.kind == Kind::kDateTime) return {0, UINT32_MAX};
  if (type.kind == Kind::kDateTime64) {
    const Range days = far_years ? DaysOfYears(0, 9999) : DaysOfYears(kFirstYear, kLastYear);
    return TicksOf({days.first * kSecondsPerDay, (days.last + 1) * kSecondsPerDay - 1}, type.scale);
  }
  PARTLOAD_CHECK(type.kind == Kind::kTime || type.kind == Kind::kTime64);
  const int64_t longest = TicksOf({0, 1000 * 3600 - 1}, type.scale).last;  // 999:59:59
  return {-longest, longest};
}

std::string DescribeRange(const Type& type, bool far_years) {
  const bool days = type.kind == Kind::kDate || type.kind == Kind::kDate32;
  const int64_t per_day =
      days ? 1 : kSecondsPerDay * static_cast<int64_t>(kPowersOfTen[type.scale]);
  const auto date = [&](int64_t stored) {
    const cctz::civil_day day = cctz::civil_day() + FloorDivide(stored, per_day);
    return fmt::format("{:04}-{:02}-{:02}", day.year(), day.month(), day.day());
  };
  const Range range = StoredRange(type, far_years);
  return fmt::format("{} to {}{}", date(range.first), date(range.last),
                     type.kind == Kind::kDateTime ? ", in UTC" : "");
}

}  // namespace partload::types
