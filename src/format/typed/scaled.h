// Integers, decimals, dates and times are all an integer and a power of ten, so that one exact
// conversion serves every pair of them.
#pragma once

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

}  // namespace partload::format
