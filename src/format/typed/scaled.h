// Integers, decimals, dates and times are all an integer and a power of ten, so that one exact
// conversion serves every pair of them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "format/typed/conversion.h"
#include "types/type.h"

namespace partload::format {

bool IsScaled(const types::Type& type);

// Whether --round applies to it: a date, a flag or an address has no digits to lose.
bool IsRoundable(const types::Type& type);

// Both types are scaled. A date counts days, and a time counts seconds.
Conversion ConvertScaled(const std::string& x, const types::Type& from, const types::Type& to,
                         const ConversionRules& rules);

// ConvertScaled(), for stored integers of 64 bits at most. One fits if it is within the limits, and
// if it divides by ten to the -`places`. It is then multiplied by ten to the `places`.
struct Rescaling {
  int64_t least = 0;
  int64_t most = 0;
  int places = 0;
};

// The limits also keep the product within 64 bits. Nothing if `places` is too large for that.
std::optional<Rescaling> RescalingOf(const types::Type& from, const types::Type& to,
                                     bool far_years);

}  // namespace partload::format
