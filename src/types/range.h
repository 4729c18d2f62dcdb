// The dates and times that each type holds, for text and for typed input alike.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "types/type.h"

namespace partload::types {

// The years of Date32, and of DateTime64 on a server without far years.
constexpr int kFirstYear = 1900;
constexpr int kLastYear = 2299;

// Whether a DateTime64 holds the years 0 to 9999 on a server of this version, such as "26.7.1".
bool HasFarYears(std::string_view server_version);

struct Range {
  int64_t first = 0;
  int64_t last = 0;

  bool Holds(int64_t number) const { return number >= first && number <= last; }
};

// What a date or time type stores: days, seconds, or ticks of a second.
Range StoredRange(const Type& type, bool far_years);

// For a type with a date: "1970-01-01 to 2149-06-06".
std::string DescribeRange(const Type& type, bool far_years);

}  // namespace partload::types
