#include <fmt/core.h>

#include "base/quote.h"
#include "base/text.h"
#include "read/typed/conversion.h"
#include "read/typed/scaled.h"

namespace partload::read {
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

std::string Mismatch(const std::string& text, const std::string& pattern) {
  return fmt::format("NOT match({}, {})", text, SqlString(pattern));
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
    if (from.kind == Kind::kEnum || to_.kind == Kind::kString || to_.kind == Kind::kFixedString ||
        (from.kind == Kind::kIpv4 && to_.kind == Kind::kIpv6)) {
      return FromText(fmt::format("toString({})", x));
    }
    if (to_.kind == Kind::kEnum && IsInteger(from)) return ToEnum(x, false);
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
    return {second.value, Either(first.bad, second.bad)};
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
    if (from.size >= 16 && from.size == to_.size && IsInteger(to_)) {
      return {fmt::format("reinterpret({}, {})", x, SqlString(to_.name)), ""};
    }
    return FromText(fmt::format("toString({})", x));
  }

  Conversion ToEnum(const std::string& x, bool by_name) const {
    std::vector<std::string> members;
    members.reserve(to_.enum_values.size());
    for (const auto& [name, number] : to_.enum_values) {
      members.push_back(by_name ? SqlString(name) : std::to_string(number));
    }
    const std::string key = by_name ? x : fmt::format("toInt32({})", x);
    std::string bad = fmt::format("{} NOT IN ({})", key, Join(members, ", "));
    if (!by_name) bad = Either(bad, fmt::format("{} != {}", key, x));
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
    if (to_.scale == 0 && to_.kind != Kind::kDecimal) {
      const std::string name = IsInteger(to_) ? to_.name : "Int64";
      return Via(UnlessNull(fmt::format("accurateCastOrNull({}, '{}')", x, name)), name);
    }
    // A float means its shortest decimal spelling: multiplying would make 0.28 of 0.29.
    const bool huge = to_.size > 16;
    Conversion decimal = UnlessNull(
        fmt::format("toDecimal{}OrNull(toString({}), {})", huge ? 256 : 128, x, to_.scale));
    decimal.bad =
        Either(decimal.bad, fmt::format("to{}(toString({})) != {}", from.name, decimal.value, x));
    return Via(decimal, fmt::format("Decimal({}, {})", huge ? 76 : 38, to_.scale), true);
  }

  Conversion FromText(const std::string& x) const {
    const std::string text = fmt::format("trimBoth({})", x);
    switch (to_.kind) {
      case Kind::kString:
        return {x, ""};
      case Kind::kFixedString:
        return {fmt::format("toFixedString(substring({0}, 1, {1}), {1})", x, to_.size),
                fmt::format("length({}) > {}", x, to_.size)};
      case Kind::kEnum:
        return ToEnum(x, true);
      case Kind::kInt:
      case Kind::kUInt:
        return TextToInteger(text);
      case Kind::kDecimal:
        return TextToDecimal(text);
      case Kind::kFloat:
        return TextToFloat(text);
      case Kind::kBool:
        return {fmt::format("lower({}) IN ('1', 'true', 't', 'yes', 'y', 'on')", text),
                Mismatch(text, "(?i)^([01tfyn]|true|false|yes|no|on|off)$")};
      case Kind::kDate:
      case Kind::kDate32:
      case Kind::kDateTime:
      case Kind::kDateTime64:
        return TextToDate(fmt::format(
            R"(replaceRegexpOne({}, '^(\\d{{4}})[-/]?(\\d\\d)[-/]?(\\d\\d)', '\\1-\\2-\\3'))",
            text));
      case Kind::kTime:
      case Kind::kTime64: {
        const std::string bad =
            Mismatch(text, R"(^-?\d{1,3}:[0-5]\d:[0-5]\d)" + FractionPattern() + "$");
        return {CastTo(fmt::format("if({}, '00:00:00', {})", bad, text), to_.name), bad};
      }
      case Kind::kUuid:
      case Kind::kIpv4:
      case Kind::kIpv6:
        return UnlessNull(fmt::format("to{}OrNull({})", to_.name, text));
      default:
        return {CastTo(x, to_.name), ""};
    }
  }

  std::string FractionPattern() const { return fmt::format(R"((\.\d{{0,{}}}0*)?)", to_.scale); }

  Conversion TextToInteger(const std::string& text) const {
    const std::string plain =
        fmt::format(R"(replaceRegexpOne({}, '^(?:\\+|(-))?0*(\\d+)(?:\\.0*)?$', '\\1\\2'))", text);
    const std::string value = fmt::format("to{}OrZero({})", to_.name, plain);
    return {value, fmt::format("(toString({0}) != {1} AND {1} != '-0')", value, plain)};
  }

  Conversion TextToDecimal(const std::string& text) const {
    const bool huge = to_.size > 16;
    Conversion decimal =
        UnlessNull(fmt::format("toDecimal{}OrNull({}, {})", huge ? 256 : 128, text, to_.scale));
    decimal.bad = Either(
        decimal.bad,
        Either(Mismatch(text, R"(^[+-]?\d*)" + FractionPattern() + "$"), Mismatch(text, R"(\d)")));
    return Via(decimal, fmt::format("Decimal({}, {})", huge ? 76 : 38, to_.scale), true);
  }

  Conversion TextToFloat(const std::string& text) const {
    Conversion number = UnlessNull(fmt::format("toFloat64OrNull({})", text));
    number.bad = Either(number.bad, fmt::format("(isInfinite({}) AND {})", number.value,
                                                Mismatch(text, "(?i)inf")));
    return Via(number, "Float64");
  }

  // The parsers carry February 30 into March, and shift an hour that the clocks skipped, so the
  // result must spell the same.
  Conversion TextToDate(const std::string& text) const {
    const std::string day = R"(^\d{4}-\d\d-\d\d)";
    if (IsDay(to_)) {
      const std::string value = fmt::format("toDate32OrZero(substring({}, 1, 10))", text);
      return Via({value, Either(Mismatch(text, day + R"(([ T]00:00(:00(\.0*)?)?)?$)"),
                                fmt::format("toString({}) != substring({}, 1, 10)", value, text))},
                 "Date32", true);
    }
    const std::string clock = R"([ T]([01]\d|2[0-3]):[0-5]\d(:[0-5]\d)" + FractionPattern() + ")?";
    const std::string offset = R"( ?(Z|[+-][01]\d(:?[0-5]\d)?))";
    Conversion moment = UnlessNull(fmt::format("parseDateTime64BestEffortOrNull({}, {}{})", text,
                                               to_.scale, ZoneArgument(to_)));
    const std::string moved = fmt::format(
        "({} AND NOT startsWith(toString({}), replaceOne(substring({}, 1, 16), 'T', ' ')))",
        Mismatch(text, day + clock + offset + "$"), moment.value, text);
    moment.bad = Either(Either(moment.bad, moved),
                        Mismatch(text, fmt::format("{}({}({})?)?$", day, clock, offset)));
    return Via(moment, fmt::format("DateTime64({})", to_.scale), true);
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
  return {result.value, Either(settled.bad, result.bad)};
}

}  // namespace partload::read
