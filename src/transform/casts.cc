#include "transform/casts.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"

namespace partload::transform {
namespace {

constexpr int kPlacesOfDouble = 30;

Value FloatText(Scope& scope, const Value& number) {
  const Value plain = scope.Make(Type::kString, "toString(abs(#0))", {number});
  const Value mantissa = scope.Make(Type::kString, "substringIndex(#0, 'e', 1)", {plain});
  const Value all = scope.Make(Type::kString, "replaceOne(#0, '.', '')", {mantissa});
  const Value digits = scope.Make(Type::kString, "trimBoth(#0, '0')", {all});
  const Value exponent = scope.Make(
      Type::kInteger,
      "toInt64OrZero(extract(#0, 'e(.*)')) + toInt64(length(substringIndex(#1, '.', 1))) - 1 - "
      "(length(#2) - length(trimLeft(#2, '0')))",
      {plain, mantissa, all});
  return scope.Make(
      Type::kString,
      "if(startsWith(toString(#0), '-') AND NOT isNaN(#0), '-', '') || multiIf(isNaN(#0), 'NaN', "
      "isInfinite(#0), 'Infinity', #0 = 0 OR #3 BETWEEN -3 AND 6, "
      "#1 || if(position(#1, '.') > 0, '', '.0'), left(#2, 1) || '.' || "
      "if(length(#2) > 1, substring(#2, 2), '0') || 'E' || toString(#3))",
      {number, plain, digits, exponent});
}

// Java leaves out the zeros at the end, in whole groups: seconds, milliseconds, microseconds.
Value ClockText(Scope& scope, const Value& time) {
  return scope.Make(
      Type::kString,
      R"(replaceRegexpOne(substring(toString(#0), 12), ':00\\.0{6}$|\\.0{6}$|000$', ''))", {time});
}

Value Parsed(Scope& scope, const Value& text, Type type, const std::string& parse,
             const std::string& name) {
  const Value result = scope.Make(type, parse, {text});
  const Value failed = scope.Make(Type::kBool, "#0 IS NOT NULL AND #1 IS NULL", {text, result});
  return scope.Unless(result, failed, "CAST: a value is not a valid " + name);
}

Value CastToInteger(Scope& scope, const Value& value, const std::string& name, int bits) {
  Value whole = value;
  if (value.type == Type::kBool) whole = scope.Make(Type::kInteger, "toInt8(#0)", {value});
  if (value.number() && value.type != Type::kInteger) {
    whole = scope.Make(value.type, "trunc(#0)", {value});
  }
  return Parsed(scope, whole, Type::kInteger,
                fmt::format("accurateCastOrNull(if(match(toString(#0), '^[-+]?[0-9]{{1,30}}$'), "
                            "toInt128OrNull(toString(#0)), NULL), 'Int{}')",
                            bits),
                name);
}

Value CastToDecimal(Scope& scope, const Value& value, const Values& parameters) {
  if (parameters.size() != 2) Reject("CAST AS DECIMAL needs a precision and a scale");
  const uint64_t scale = ParseUnsigned(LiteralOf(parameters[1], "a scale")).value_or(99);
  if (scale > 38) Reject("a decimal's scale is from 0 to 38");
  const Value exact = value.number() ? ToDecimal(scope, value)
                                     : Parsed(scope, ToText(scope, value), Type::kDecimal,
                                              "toDecimal256OrNull(#0, 38)", "DECIMAL");
  // SeaTunnel rounds towards positive infinity here.
  return scope.Make(Type::kDecimal, fmt::format("toDecimal256(ceil(#0, {0}), {0})", scale), {exact},
                    static_cast<int>(scale));
}

Value CastToTemporal(Scope& scope, const Value& value, const std::string& name, Type type) {
  if (value.type == type) return value;
  Value stamp = ToTimestamp(scope, value);
  if (value.type == Type::kInteger && type == Type::kTimestamp) {
    stamp = scope.Make(
        type, "toDateTime64(toString(fromUnixTimestamp64Milli(toInt64(#0))), 6, 'UTC')", {value});
  } else if (value.type == Type::kInteger && type == Type::kDate) {
    stamp = Parsed(scope, value, type,
                   "parseDateTime64InJodaSyntaxOrNull(toString(#0), 'yyyyMMdd', 'UTC')", name);
  } else if (value.type == Type::kString) {
    // The engine would take February 30 for March 1, so the result must print as it was written.
    const Value text = scope.Make(
        Type::kString, type == Type::kTime ? "'1970-01-01 ' || #0" : "replaceOne(#0, 'T', ' ')",
        {value});
    stamp = Parsed(scope, text, Type::kTimestamp,
                   "if(length(#0) >= 10 AND startsWith(toString(toDateTime64OrNull(#0, 6, 'UTC')), "
                   "#0), toDateTime64OrNull(#0, 6, 'UTC'), NULL)",
                   name);
  } else if (value.type == Type::kTime || (!value.temporal() && value.type != Type::kAny)) {
    Reject(fmt::format("CAST of {} AS {} is not supported", Describe(value.type), name));
  }
  if (type == Type::kDate) return scope.Make(type, "toDate32(#0)", {stamp});
  if (type == Type::kTimestamp) return stamp;
  return scope.Make(type, "toDateTime64('1970-01-01' || substring(toString(#0), 11), 6, 'UTC')",
                    {stamp});
}

}  // namespace

Value ToText(Scope& scope, const Value& value) {
  switch (value.type) {
    case Type::kString:
      return value;
    case Type::kBool:
      return scope.Make(Type::kString, "toString(toBool(#0))", {value});
    case Type::kFloat:
    case Type::kDouble:
      return FloatText(scope, value);
    case Type::kDecimal:
      return scope.Make(Type::kString, fmt::format("toDecimalString(#0, {})", value.scale),
                        {value});
    case Type::kTime:
      return ClockText(scope, value);
    case Type::kTimestamp:
      return scope.Make(Type::kString, "left(toString(#0), 10) || 'T' || #1",
                        {value, ClockText(scope, value)});
    case Type::kNested:
      Reject("an array, a map or a row cannot be used as text");
    default:
      return scope.Make(Type::kString, "CAST(#0, 'Nullable(String)')", {value});
  }
}

Value ToDouble(Scope& scope, const Value& value) {
  if (value.type == Type::kDouble) return value;
  // Only the way through text is correctly rounded for a decimal.
  return scope.Make(Type::kDouble,
                    value.type == Type::kDecimal ? "toFloat64(toString(#0))" : "toFloat64(#0)",
                    {value});
}

Value ToDecimal(Scope& scope, const Value& value) {
  if (value.type != Type::kFloat && value.type != Type::kDouble) {
    const int scale = value.type == Type::kDecimal ? value.scale : 0;
    return scope.Make(Type::kDecimal, fmt::format("toDecimal256(#0, {})", scale), {value}, scale);
  }
  int scale = kPlacesOfDouble;
  if (value.literal && value.literal->find_first_of("eE") == std::string::npos) {
    scale = std::min<int>(scale, value.literal->size() - value.literal->find('.') - 1);
  }
  return scope.Make(Type::kDecimal, fmt::format("toDecimal256(toString(#0), {})", scale),
                    {ToDouble(scope, value)}, scale);
}

Value ToTimestamp(Scope& scope, const Value& value) {
  if (value.type != Type::kDate) return value;
  return scope.Make(Type::kTimestamp, "toDateTime64(#0, 6, 'UTC')", {value});
}

Value ToLong(Scope& scope, const Value& wide, const std::string& operation) {
  const Value narrow = scope.Make(Type::kInteger, "toInt64(#0)", {wide});
  return scope.Unless(narrow, scope.Make(Type::kBool, "#0 != #1", {narrow, wide}),
                      operation + ": the result does not fit a BIGINT");
}

Value Cast(Scope& scope, const Value& value, const std::string& type, const Values& parameters) {
  static const std::map<std::string, int> kBits = {{"BYTE", 8}, {"TINYINT", 8},  {"SMALLINT", 16},
                                                   {"INT", 32}, {"INTEGER", 32}, {"BIGINT", 64},
                                                   {"LONG", 64}};
  if (type == "STRING" || type == "VARCHAR") return ToText(scope, value);
  if (value.type == Type::kNested) Reject("an array, a map or a row cannot be CAST");
  if (kBits.contains(type)) return CastToInteger(scope, value, type, kBits.at(type));
  if (type == "DECIMAL") return CastToDecimal(scope, value, parameters);
  if (type == "DATE") return CastToTemporal(scope, value, type, Type::kDate);
  if (type == "TIME") return CastToTemporal(scope, value, type, Type::kTime);
  if (type == "TIMESTAMP" || type == "DATETIME") {
    return CastToTemporal(scope, value, type, Type::kTimestamp);
  }
  if (type == "DOUBLE") {
    return Parsed(scope, value, Type::kDouble, "toFloat64OrNull(trimBoth(toString(#0)))", type);
  }
  if (type == "FLOAT") {
    return Parsed(scope, value, Type::kFloat, "toFloat32OrNull(trimBoth(toString(#0)))", type);
  }
  if (type != "BOOLEAN") Reject("CAST AS " + type + " is not supported");
  return Parsed(scope, value, Type::kBool,
                "multiIf(lower(toString(#0)) IN ('true', '1'), true, "
                "lower(toString(#0)) IN ('false', '0'), false, NULL)",
                type);
}

void Unify(Scope& scope, Values& values, const std::string& operation) {
  Value widest;
  bool any_text = false;
  for (const Value& value : values) {
    any_text |= value.type == Type::kString;
    if (value.type > widest.type) widest = value;
  }
  int scale = 0;
  for (Value& value : values) {
    if (value.type == Type::kAny) continue;
    if (any_text) {
      value = ToText(scope, value);
    } else if (value.number() && widest.type == Type::kDecimal) {
      value = ToDecimal(scope, value);
      scale = std::max(scale, value.scale);
    } else if (value.number() && widest.type == Type::kInteger) {
      value = scope.Make(Type::kInteger, "toInt128(#0)", {value});
    } else if (value.number() && widest.number() && value.type != widest.type) {
      value = scope.Make(widest.type,
                         widest.type == Type::kFloat ? "toFloat32(#0)" : "toFloat64(#0)", {value});
    } else if (value.type == Type::kDate && widest.type == Type::kTimestamp) {
      value = ToTimestamp(scope, value);
    } else if (value.type != widest.type) {
      Reject(fmt::format("{} mixes {} and {}", operation, Describe(value.type),
                         Describe(widest.type)));
    }
  }
  for (Value& value : values) {
    if (value.type == Type::kDecimal) {
      value = scope.Make(value.type, fmt::format("toDecimal256(#0, {})", scale), {value});
    }
    value.type = any_text ? Type::kString : widest.type;
    value.scale = scale;
    value.nested = widest.nested;
  }
}

}  // namespace partload::transform
