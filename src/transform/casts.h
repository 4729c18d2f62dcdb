// Conversions between SeaTunnel's types.
#pragma once

#include <string>

#include "transform/value.h"

namespace partload::transform {

// What Java's toString() gives: 1.0E7, true, 2024-03-05T14:02.
Value ToText(Scope& scope, const Value& value);
Value ToDouble(Scope& scope, const Value& value);
// A number as a Decimal256. A double becomes the decimal that it prints as, to 30 places.
Value ToDecimal(Scope& scope, const Value& value);
Value ToTimestamp(Scope& scope, const Value& value);
// An integer that was computed wide, as a long. Where Java would wrap around, the query fails.
Value ToLong(Scope& scope, const Value& wide, const std::string& operation);

// CAST(value AS type). `parameters` are a decimal's precision and scale.
Value Cast(Scope& scope, const Value& value, const std::string& type, const Values& parameters);

// Converts the values to one type, as the branches of a CASE or a COALESCE need.
void Unify(Scope& scope, Values& values, const std::string& operation);

}  // namespace partload::transform
