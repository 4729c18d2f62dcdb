// Dates and times in every spelling.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "types/value.h"

namespace partload::types {

constexpr int64_t kSecondsPerDay = 86400;

constexpr int DaysInMonth(int year, int month) {
  if (month == 2) return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 29 : 28;
  return 30 + (month + month / 8) % 2;
}

// Days since 1970-01-01, for a year from 0.
constexpr int DayNumber(int year, int month, int day) {
  // In a year that starts in March, the leap day comes last. The calendar repeats every 400
  // years, and starting that much earlier keeps the divisions clear of negative numbers.
  const int years = year + 400 - (month <= 2 ? 1 : 0);
  const int months = (month + 9) % 12;
  return years * 365 + years / 4 - years / 100 + years / 400 + (153 * months + 2) / 5 + day -
         719469 - 146097;
}

constexpr int64_t FloorDivide(int64_t value, int64_t unit) {
  return value / unit - (value % unit < 0 ? 1 : 0);
}

// What a text says, before any time zone is applied.
struct Moment {
  int64_t seconds = 0;  // Since 1970-01-01 00:00:00, on the clock that it was written by.
  int64_t nanoseconds = 0;
  std::optional<int> offset;  // Of that clock from UTC, in seconds, if the text gives it.
};

class DateReader {
 public:
  // Throws kUsage for a bad date format.
  explicit DateReader(const Spelling& spelling);

  // Tries the date format, and then the common spellings. `type` is for messages.
  Fault Read(std::string_view text, std::string_view type, Moment& moment) const;
  // False if the date format gives 2024-01-02 another meaning.
  bool reads_iso() const { return reads_iso_; }

 private:
  std::string format_;
  char order_;
  bool strict_;
  bool reads_iso_ = true;
};

// 'd' or 'm' if `text` proves which comes first, as 13/01/2024 does; else 0.
char DateOrderOf(std::string_view text);

}  // namespace partload::types
