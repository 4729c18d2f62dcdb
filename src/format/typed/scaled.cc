#include "format/typed/scaled.h"

#include <fmt/core.h>

#include <algorithm>

#include "types/range.h"

namespace partload::format {
namespace {

using types::Kind;
using types::Type;

// The integers that a type stores, from -below to above. They have up to 78 digits, so are text.
struct Limits {
  std::string below;
  std::string above;
};

bool DigitsExceed(const std::string& a, const std::string& b) {
  return a.size() != b.size() ? a.size() > b.size() : a > b;
}

// `digits` times ten to the `places`, without the fraction.
std::string ShiftDigits(const std::string& digits, int places) {
  if (digits == "0" || -places >= static_cast<int>(digits.size())) return "0";
  return places >= 0 ? digits + std::string(places, '0') : digits.substr(0, digits.size() + places);
}

std::string PowerOfTwo(int exponent) {
  std::string digits = "1";
  for (int i = 0; i < exponent; ++i) {
    int carry = 0;
    for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) {
      const int twice = (*digit - '0') * 2 + carry;
      *digit = static_cast<char>('0' + twice % 10);
      carry = twice / 10;
    }
    if (carry != 0) digits.insert(0, "1");
  }
  return digits;
}

Limits IntegerLimits(int size, bool is_signed) {
  const std::string power = PowerOfTwo(size * 8 - (is_signed ? 1 : 0));
  std::string above = power;
  --above.back();  // No power of two ends in 0.
  return {is_signed ? power : "0", above};
}

Limits LimitsOf(const Type& type, bool far_years) {
  switch (type.kind) {
    case Kind::kBool:
      return {"0", "1"};
    case Kind::kDecimal:
      return {std::string(type.precision, '9'), std::string(type.precision, '9')};
    case Kind::kDate:
    case Kind::kDate32:
    case Kind::kDateTime:
    case Kind::kDateTime64:
    case Kind::kTime:
    case Kind::kTime64: {
      const types::Range range = types::StoredRange(type, far_years);
      return {std::to_string(0 - static_cast<uint64_t>(range.first)), std::to_string(range.last)};
    }
    default:
      return IntegerLimits(type.size, type.kind == Kind::kInt);
  }
}

std::string IntegerName(const Type& type) {
  const bool is_unsigned = type.kind == Kind::kUInt || type.kind == Kind::kBool ||
                           type.kind == Kind::kDate || type.kind == Kind::kDateTime ||
                           type.kind == Kind::kIpv4;
  return fmt::format("{}Int{}", is_unsigned ? "U" : "", type.size * 8);
}

// A longer bare number would be read as a Float64.
std::string IntegerLiteral(const std::string& digits, bool negative = false) {
  std::string text = (negative && digits != "0" ? "-" : "") + digits;
  if (digits.size() <= 18) return text;
  const char* type = digits.size() <= 38              ? "Int128"
                     : negative || digits.size() < 77 ? "Int256"
                                                      : "UInt256";
  return fmt::format("to{}('{}')", type, text);
}

std::string StoredInteger(const std::string& x, const Type& type) {
  switch (type.kind) {
    case Kind::kInt:
    case Kind::kUInt:
      return x;
    case Kind::kDecimal:
    case Kind::kDateTime64:
      return fmt::format("reinterpretAs{}({})", IntegerName(type), x);
    case Kind::kTime64:
      return fmt::format("reinterpretAsInt64(toDecimal64({}, {}))", x, type.scale);
    default:
      return fmt::format("to{}({})", IntegerName(type), x);
  }
}

std::string FromStoredInteger(const std::string& integer, const Type& type) {
  std::string narrow = fmt::format("to{}({})", IntegerName(type), integer);
  switch (type.kind) {
    case Kind::kInt:
    case Kind::kUInt:
      return narrow;
    case Kind::kDecimal:
      return fmt::format("reinterpret({}, 'Decimal({}, {})')", narrow, type.precision, type.scale);
    case Kind::kDateTime64:
      return CastTo(fmt::format("reinterpret({}, 'DateTime64({})')", narrow, type.scale),
                    type.name);
    case Kind::kTime64:
      return CastTo(fmt::format("reinterpret({}, 'Decimal(18, {})')", narrow, type.scale),
                    type.name);
    default:
      return CastTo(narrow, type.name);
  }
}

bool IsPointInTime(const Type& type) {
  return type.kind == Kind::kDateTime || type.kind == Kind::kDateTime64;
}

// Takes `digits` digits off `stored`, an integer of `bits` bits. As in text, a half goes away from
// zero, but to the later of two points in time.
Conversion RoundOff(const std::string& stored, int bits, int digits, const Type& to,
                    const Limits& takes) {
  const auto literal = [&](const char* lead, int zeros) {
    return fmt::format("toInt{}({})", bits, IntegerLiteral(ShiftDigits(lead, zeros)));
  };
  const std::string wide = fmt::format("toInt{}({})", bits, stored);
  const std::string ten = literal("1", digits);
  const std::string rest = fmt::format("({} % {})", wide, ten);
  const std::string value =
      fmt::format("(intDiv({0}, {1}) + ({2} >= {3}) - ({2} {4} -{3}))", wide, ten, rest,
                  literal("5", digits - 1), IsPointInTime(to) ? "<" : "<=");
  return {.value = FromStoredInteger(value, to),
          .bad = fmt::format("({0} < {1} OR {0} > {2})", value, IntegerLiteral(takes.below, true),
                             IntegerLiteral(takes.above)),
          .rounded = fmt::format("({} != 0)", rest)};
}

}  // namespace

bool IsRoundable(const Type& type) {
  return IsScaled(type) && type.kind != Kind::kBool && type.kind != Kind::kDate &&
         type.kind != Kind::kDate32 && type.kind != Kind::kIpv4;
}

bool IsScaled(const Type& type) {
  constexpr Kind kScaled[] = {Kind::kInt,        Kind::kUInt,   Kind::kBool,     Kind::kDecimal,
                              Kind::kDate,       Kind::kDate32, Kind::kDateTime, Kind::kTime,
                              Kind::kDateTime64, Kind::kTime64, Kind::kIpv4};
  return std::ranges::find(kScaled, type.kind) != std::end(kScaled);
}

Conversion ConvertScaled(const std::string& x, const Type& from, const Type& to,
                         const ConversionRules& rules) {
  const bool unchecked = from.kind == Kind::kDate32 || from.kind == Kind::kDateTime64;
  const Limits has = unchecked ? IntegerLimits(from.size, true) : LimitsOf(from, rules.far_years);
  const Limits takes = LimitsOf(to, rules.far_years);
  const auto counts_ticks = [&](const Type& integer, const Type& time) {
    return rules.integer_ticks && (integer.kind == Kind::kInt || integer.kind == Kind::kUInt) &&
           (time.kind == Kind::kDateTime64 || time.kind == Kind::kTime64);
  };
  const int places = counts_ticks(from, to) || counts_ticks(to, from) ? 0 : to.scale - from.scale;
  const std::string factor = IntegerLiteral(ShiftDigits("1", std::abs(places)));

  const std::string stored = StoredInteger(x, from);
  const int size = std::max({from.size, to.size, 8});
  if (places < 0 && rules.round && IsRoundable(to))
    return RoundOff(stored, size * 8, -places, to, takes);
  std::string bad;
  // The limits are brought to the source's scale, where nothing can overflow.
  if (const std::string limit = ShiftDigits(takes.below, -places); DigitsExceed(has.below, limit)) {
    bad = fmt::format("{} < {}", stored, IntegerLiteral(limit, true));
  }
  if (const std::string limit = ShiftDigits(takes.above, -places); DigitsExceed(has.above, limit)) {
    bad = Either(bad, fmt::format("{} > {}", stored, IntegerLiteral(limit)));
  }
  if (places == 0) return {FromStoredInteger(stored, to), bad};

  const std::string wide = fmt::format("toInt{}({})", size * 8, stored);
  const std::string ten = fmt::format("toInt{}({})", size * 8, factor);
  if (places > 0) return {FromStoredInteger(fmt::format("{} * {}", wide, ten), to), bad};
  return {FromStoredInteger(fmt::format("intDiv({}, {})", wide, ten), to),
          Either(bad, fmt::format("{} % {} != 0", wide, ten))};
}

std::optional<Rescaling> RescalingOf(const Type& from, const Type& to, bool far_years) {
  constexpr int kMostPlaces = 18;
  const int places = to.scale - from.scale;
  if (std::abs(places) > kMostPlaces) return std::nullopt;
  const Limits has = LimitsOf(from, far_years);
  const Limits takes = LimitsOf(to, far_years);
  const auto tightest = [&](std::string Limits::* side) {
    std::string limit = ShiftDigits(std::to_string(INT64_MAX), -std::max(places, 0));
    for (const std::string& other : {has.*side, ShiftDigits(takes.*side, -places)}) {
      if (DigitsExceed(limit, other)) limit = other;
    }
    return std::stoll(limit);
  };
  return Rescaling{-tightest(&Limits::below), tightest(&Limits::above), places};
}

}  // namespace partload::format
