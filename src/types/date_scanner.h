// The pieces that dates and times are made of.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace partload::types {

// As written, and not yet checked against the calendar.
struct DateFields {
  int year = 1970;
  int month = 1;
  int day = 1;
  int hour = 0;
  int minute = 0;
  int second = 0;
  int64_t nanoseconds = 0;
  std::optional<int> offset;
  bool year_last = false;  // As in 01/02/2024. Then `day` is the first number, `month` the second.
};

// Each is true if it took the whole of `text`.
bool ScanCommonDate(std::string_view text, DateFields& fields);
// `format` has only the directives of kDateDirectives and kTimePatterns, each after a '%'.
bool ScanDateByFormat(std::string_view text, std::string_view format, DateFields& fields);

// Reads the digits behind a point. False if there are none, or if nanoseconds cannot hold them.
bool ReadNanoseconds(std::string_view digits, int64_t& nanoseconds);

constexpr std::string_view kDateDirectives = "YymdebBhHIMSfpzZaA%";

}  // namespace partload::types
