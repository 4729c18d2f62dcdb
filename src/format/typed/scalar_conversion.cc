#include <fmt/core.h>

#include "base/quote.h"
#include "base/text.h"
#include "format/typed/conversion.h"
#include "format/typed/scaled.h"

namespace partload::format {
namespace {

using types::Kind;
using types::Type;

bool IsDay(const Type& type) { return type.kind == Kind::kDate || type.kind == Kind::kDate32; }
bool IsMoment(const Type& type) {
  return type.kind == Kind::kDateTime || type.kind == Kind::kDateTime64;
}
bool IsInteger(const Type& type) { return type.kind == Kind::kInt || type.kind == Kind::kUInt; }

std::string ZoneArgument(const Type& type) {
  return type.time_zone.empty() ? "" : ", " + SqlString(type.time_zone);
}

// For an expression that is NULL where it fails.
Conversion UnlessNull(const std::string& x) {
  return {fmt::format("assumeNotNull({})", x), fmt::format("isNull({})", x)};
}

class ScalarConverter {
 public:
  ScalarConverter(const Type& to, const ConversionRules& rules) : to_(to), rules_(rules) {}

  Conversion From(const std::string& x, const Type& from) const {
    if (from.name == to_.name) return {x, ""};
    if (from.name.starts_with("Interval")) return Via({fmt::format("toInt64({})", x), ""}, "Int64");
    if (from.kind == Kind::kFixedString) return FromBytes(x, from);
    if (from.kind == Kind::kString) return FromText(x);
    if (from.kind == Kind::kEnum && IsInteger(to_)) {
      return Via({fmt::format("toInt16({})", x), ""}, "Int16");
    }
    if (from.kind == Kind::kIpv4 && to_.kind == Kind::kIpv6) return {CastTo(x, "IPv6"), ""};
    if (from.kind == Kind::kEnum || to_.kind == Kind::kString || to_.kind == Kind::kFixedString) {
      return FromText(fmt::format("toString({})", x));
    }
    if (to_.kind == Kind::kEnum && IsInteger(from)) return ToEnum(x);
    const bool has_ticks = from.kind == Kind::kDateTime64 || from.kind == Kind::kTime64;
    if (to_.kind == Kind::kFloat && has_ticks && rules_.integer_ticks)
      return Via(ConvertScaled(x, from, types::ParseType("Int64"), rules_), "Int64");
    if (to_.kind == Kind::kFloat) return ToFloat(x, from);
    if (!IsScaled(to_)) RefuseConversion(from, to_);
    if (from.kind == Kind::kFloat) return FromFloat(x, from);
    if (!IsScaled(from)) RefuseConversion(from, to_);
    if (IsDay(from) && IsMoment(to_)) {
      return Via({fmt::format("toDateTime64(toDate32({}), 0{})", x, ZoneArgument(to_)), ""},
                 "DateTime64(0, 'UTC')", true);
    }
    if (IsMoment(from) && IsDay(to_)) {
      return Via({fmt::format("toDate32({})", x),
                  fmt::format("toDateTime64(toDate32({0}), 0{1}) != {0}", x, ZoneArgument(from))},
                 "Date32", true);
    }
    return ConvertScaled(x, from, to_, rules_);
  }

 private:
  // Goes on from a first step, whose value has the type `name`.
  Conversion Via(const Conversion& first, const std::string& name, bool scaled = false) const {
    const Type type = types::ParseType(name);
    const Conversion second =
        scaled ? ConvertScaled(first.value, type, to_, rules_) : From(first.value, type);
    return {second.value, Either(first.bad, second.bad), second.unparsed_type,
            Either(first.rounded, second.rounded)};
  }

  Conversion FromBytes(const std::string& x, const Type& from) const {
    // toString() drops zero bytes at the end. ClickHouse pads with them, but in a file they are
    // data.
    if (to_.kind == Kind::kString && rules_.raw_dates)
      return {fmt::format("concat({}, '')", x), ""};
    if (from.size == 16 && to_.kind == Kind::kUuid) {
      return {fmt::format("toUUID(UUIDNumToString({}))", x), ""};
    }
    if (from.size == 16 && to_.kind == Kind::kIpv6) return {CastTo(x, "IPv6"), ""};
    // How ClickHouse writes the integers that a format lacks.
    if ((from.size >= 16 || rules_.integer_ticks) && from.size == to_.size && IsInteger(to_)) {
      return {fmt::format("reinterpret({}, {})", x, SqlString(to_.name)), ""};
    }
    return FromText(fmt::format("toString({})", x));
  }

  Conversion ToEnum(const std::string& x) const {
    std::vector<std::string> members;
    members.reserve(to_.enum_values.size());
    for (const auto& [name, number] : to_.enum_values) members.push_back(std::to_string(number));
    const std::string key = fmt::format("toInt32({})", x);
    const std::string bad =
        fmt::format("({0} NOT IN ({1}) OR {0} != {2})", key, Join(members, ", "), x);
    return {CastTo(fmt::format("if({}, {}, {})", bad, members[0], key), to_.name), bad};
  }

  // A fraction is rounded to the nearest float, as it is in text. An integer must be exact.
  Conversion ToFloat(const std::string& x, const Type& from) const {
    const std::string value = CastTo(x, to_.name);
    if (IsInteger(from) || from.kind == Kind::kBool) {
      return {value, from.size < to_.size ? "" : fmt::format("toFloat64({}) != {}", value, x)};
    }
    if (from.kind != Kind::kFloat && from.kind != Kind::kDecimal) RefuseConversion(from, to_);
    if (to_.size == 8 || (from.kind == Kind::kFloat && from.size <= to_.size)) return {value, ""};
    return {value, fmt::format("(isFinite(toFloat64({0})) != isFinite(toFloat64({1})) OR "
                               "(toFloat64({0}) = 0) != (toFloat64({1}) = 0))",
                               x, value)};
  }

  Conversion FromFloat(const std::string& x, const Type& from) const {
    if (from.size == 2) return Via({fmt::format("toFloat32({})", x), ""}, "Float32");
    const bool round = rules_.round && IsRoundable(to_);
    if (to_.scale == 0 && to_.kind != Kind::kDecimal) {
      const std::string name = IsInteger(to_) ? to_.name : "Int64";
      // The engine's round() takes a half to the even neighbour.
      const std::string whole =
          round ? fmt::format("(trunc({0}) + sign({0}) * (abs({0} - trunc({0})) >= 0.5))", x) : x;
      Conversion integer = UnlessNull(fmt::format("accurateCastOrNull({}, '{}')", whole, name));
      if (round) integer.rounded = fmt::format("({} != {})", whole, x);
      return Via(integer, name);
    }
    if (round && to_.scale < 75) return RoundFloat(x, from);
    // A float means its shortest decimal spelling: multiplying would make 0.28 of 0.29.
    const bool huge = to_.size > 16;
    Conversion decimal = UnlessNull(
        fmt::format("toDecimal{}OrNull(toString({}), {})", huge ? 256 : 128, x, to_.scale));
    decimal.bad =
        Either(decimal.bad, fmt::format("to{}(toString({})) != {}", from.name, decimal.value, x));
    return Via(decimal, fmt::format("Decimal({}, {})", huge ? 76 : 38, to_.scale), true);
  }

  // The engine cuts a spelling short, and the first digit that is lost decides the rounding.
  Conversion RoundFloat(const std::string& x, const Type& from) const {
    const int scale = to_.scale + 1;
    const bool huge = to_.size > 8;
    Conversion decimal =
        UnlessNull(fmt::format("toDecimal{0}OrNull(if(abs({1}) < 1e-{2}, '0', toString({1})), {2})",
                               huge ? 256 : 128, x, scale));
    decimal.rounded = fmt::format("(to{}(toString({})) != {})", from.name, decimal.value, x);
    return Via(decimal, fmt::format("Decimal({}, {})", huge ? 76 : 38, scale), true);
  }

  Conversion FromText(const std::string& x) const {
    if (to_.kind == Kind::kString) return {x, ""};
    // Only the engine can read an aggregate state, as with text input.
    if (to_.kind == Kind::kOther) return {CastTo(x, to_.name), ""};
    return {x, "", "String"};
  }

  const Type& to_;
  const ConversionRules& rules_;
};

}  // namespace

Conversion ConvertScalar(const std::string& x, const Type& from, const Type& to,
                         const ConversionRules& rules) {
  const ScalarConverter converter(to, rules);
  const bool raw =
      rules.raw_dates && (from.kind == Kind::kDate32 || from.kind == Kind::kDateTime64);
  if (!raw) return converter.From(x, from);
  if (IsScaled(to) && IsDay(from) == IsDay(to)) return ConvertScaled(x, from, to, rules);
  ConversionRules widest = rules;
  widest.far_years = true;
  const Conversion settled = ConvertScaled(x, from, from, widest);
  const Conversion result = converter.From(settled.value, from);
  return {result.value, Either(settled.bad, result.bad), result.unparsed_type, result.rounded};
}

}  // namespace partload::format
