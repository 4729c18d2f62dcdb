// Numbers in every spelling, read exactly.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "types/type.h"
#include "types/value.h"

namespace partload::types {

// `digits` times ten to the `exponent`. The digits neither start nor end with 0; zero has none.
struct Number {
  bool negative = false;
  std::string digits;
  int64_t exponent = 0;
};

// Takes a sign, separators of thousands, either decimal mark and an exponent. `type` is the one
// that the number is for.
Fault ReadNumber(std::string_view text, const Spelling& spelling, const Type& type, Number& number);

// What `text` proves about its input's spelling: 12,5 and 1.234,5 do, 1,234 does not.
struct MarkEvidence {
  char decimal = 0;
  bool grouping = false;
};
MarkEvidence MarksOf(std::string_view text);

// Rounds to `scale` digits behind the point, halves away from zero. Returns whether that changed
// it.
bool RoundNumber(Number& number, int scale);

// Two's complement, low word first.
using Wide = std::array<uint64_t, 4>;

// The number as an integer or Decimal `type` stores it. `text` is for messages.
Fault ToScaledInteger(const Number& number, const Type& type, std::string_view text, Wide& wide);

}  // namespace partload::types
