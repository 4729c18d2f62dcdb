// SQL that takes a value from one type to another, and tells whether that would change it. The
// engine's own casts wrap and clamp, so none is trusted. Strings are left to StringParser.
#pragma once

#include <string>

#include "types/type.h"

namespace partload::format {

struct Conversion {
  // Casts to the target type without loss. Arbitrary where `bad` holds, but it never throws,
  // except for targets that only the engine can judge: Variant, AggregateFunction.
  std::string value;
  std::string bad;  // True where the value does not fit; empty if it always does.
  // Not empty if `value` has strings that are yet to be parsed. It then casts to this type, which
  // is the target type with String in those places, and without LowCardinality.
  std::string unparsed_type;
  std::string rounded;  // How many values it rounds; empty if it never does.
};

struct ConversionRules {
  // The values come from a file in which dates have no limits: a Date32 is really an Int32 of
  // days, and a DateTime64 may be an Int64 of ticks.
  bool raw_dates = false;
  // As INSERT reads Avro: an integer counts the ticks of a DateTime64, not seconds, and fixed bytes
  // of an integer's size are that integer.
  bool integer_ticks = false;
  bool far_years = false;     // See types::HasFarYears().
  bool skip_unknown = false;  // Elements that the target tuple lacks are dropped.
  bool round = false;         // See types::Spelling.
};

// `x` is an expression of type `from`. NULL is bad where `to` is not Nullable. Throws kCheck if
// no value of `from` could be converted.
Conversion Convert(const std::string& x, const types::Type& from, const types::Type& to,
                   const ConversionRules& rules);

// The same for types without children.
Conversion ConvertScalar(const std::string& x, const types::Type& from, const types::Type& to,
                         const ConversionRules& rules);

// `x` as what `type` says, whatever rules.raw_dates allows it to be.
Conversion Settle(const std::string& x, const types::Type& type, const ConversionRules& rules);

// Conditions joined by OR; an empty one is false.
std::string Either(const std::string& a, const std::string& b);
// The sum of two counts; an empty one is zero.
std::string Plus(const std::string& a, const std::string& b);
std::string CastTo(const std::string& x, const std::string& type);

[[noreturn]] void RefuseConversion(const types::Type& from, const types::Type& to);

}  // namespace partload::format
