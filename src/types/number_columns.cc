// Integers, decimals, floats and booleans.
#include <fast_float/fast_float.h>
#include <fmt/core.h>

#include <cmath>
#include <functional>
#include <optional>

#include "base/text.h"
#include "types/dialects.h"
#include "types/digits.h"
#include "types/families.h"
#include "types/number.h"

namespace partload::types {
namespace {

// A bare number in JSON or in brackets has a point, whatever the fields around it have.
const Spelling& SpellingFor(Value value, const Spelling& spelling) {
  static const Spelling point;
  return value.form == Value::Form::kToken && !spelling.strict ? point : spelling;
}

// What `text` means among the first `count` of kBoolWords.
std::optional<bool> ReadBoolWord(std::string_view text, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    if (EqualsIgnoringCase(text, kBoolWords[i])) return i % 2 == 1;
  }
  return std::nullopt;
}

// Calls `append`, a fast path for numbers with a fraction. Where 1.234 could have a separator of
// thousands, it stops before such a number.
template <typename Append>
size_t AppendClear(const Spelling& spelling, const std::string_view* texts, size_t count,
                   Append append) {
  if (spelling.decimal != 0 || spelling.unknown_mark != UnknownMark::kOnlyClear)
    return append(texts, count);
  size_t done = 0;
  for (; done < count; ++done) {
    const std::string_view text = texts[done];
    if ((text.size() > 4 && text[text.size() - 4] == '.') || append(texts + done, 1) == 0) break;
  }
  return done;
}

// Integers and decimals. T is unsigned, and as wide as the type.
template <typename T>
class ExactColumn final : public FixedColumn<T> {
 public:
  ExactColumn(const Type& type, Spelling spelling)
      : FixedColumn<T>(type.name, Column::Nature::kNumber),
        type_(type),
        spelling_(std::move(spelling)) {}

  size_t AppendUsual(const std::string_view* texts, size_t count) override {
    if (type_.kind == Kind::kDecimal) {
      return AppendClear(spelling_, texts, count,
                         std::bind_front(&ExactColumn::AppendDecimals, this));
    }
    constexpr uint64_t kMost = ~0ULL >> (64 - 8 * std::min<size_t>(sizeof(T), 8));
    if (type_.kind == Kind::kUInt) {
      return this->AppendWhile(texts, count, [](std::string_view text, T& out) {
        uint64_t value = 0;
        const bool valid = ParseDigits(text.data(), text.size(), value);
        out = Signed(value, false);
        return valid && value <= kMost;
      });
    }
    return this->AppendWhile(texts, count, [](std::string_view text, T& out) {
      if (text.empty()) return false;
      const bool negative = text[0] == '-';
      uint64_t value = 0;
      const bool valid = ParseDigits(text.data() + negative, text.size() - negative, value);
      out = Signed(value, negative);
      return valid && value <= kMost / 2 + negative;
    });
  }

  Fault Parse(Value value) override {
    if (!spelling_.strict && value.text.find_first_of("0123456789") == std::string_view::npos) {
      // UInt8 is the usual type for a flag, so it takes all of Bool's words.
      const size_t words =
          sizeof(T) == 1 && type_.kind == Kind::kUInt ? std::size(kBoolWords) : kCommonBoolWords;
      const bool takes_words = type_.kind != Kind::kDecimal || value.form == Value::Form::kToken;
      const std::optional<bool> flag = ReadBoolWord(value.text, takes_words ? words : 0);
      if (flag) value.text = *flag ? "1" : "0";
    }
    Number number;
    Wide wide;
    if (Fault fault = ReadNumber(value.text, SpellingFor(value, spelling_), type_, number)) {
      return fault;
    }
    if (spelling_.round && RoundNumber(number, type_.scale)) spelling_.CountRounded();
    if (Fault fault = ToScaledInteger(number, type_, value.text, wide)) return fault;
    T narrow;
    std::memcpy(&narrow, wide.data(), sizeof narrow);
    return this->Push(narrow);
  }

 private:
  static T Signed(uint64_t magnitude, bool negative) {
    const uint64_t low = (magnitude ^ -static_cast<uint64_t>(negative)) + negative;
    if constexpr (sizeof(T) <= 8) {
      return static_cast<T>(low);
    } else {
      T wide;
      wide.fill(negative && magnitude != 0 ? ~0ULL : 0);
      wide[0] = low;
      return wide;
    }
  }

  [[gnu::noinline]] size_t AppendDecimals(const std::string_view* texts, size_t count) {
    const char mark = spelling_.decimal == ',' ? ',' : '.';
    const size_t scale = type_.scale;
    const uint64_t limit = kPowersOfTen[std::min(type_.precision, 19)];
    if (scale > 19) return 0;
    return this->AppendWhile(texts, count, [=](std::string_view text, T& out) {
      if (text.empty()) return false;
      const bool negative = text[0] == '-';
      uint64_t value = 0;
      const Pointed number = ParsePointed(text.data() + negative, text.size() - negative, mark);
      if (!number.valid || number.fraction > scale ||
          __builtin_mul_overflow(number.digits, kPowersOfTen[scale - number.fraction], &value)) {
        return false;
      }
      out = Signed(value, negative);
      return value < limit;
    });
  }

  Type type_;
  Spelling spelling_;
};

// Stores a Float as a T: the same, or for BFloat16 its upper half, as ClickHouse does.
template <typename Float, typename T = Float>
class FloatColumn final : public FixedColumn<T> {
 public:
  FloatColumn(const Type& type, Spelling spelling)
      : FixedColumn<T>(type.name, Column::Nature::kNumber),
        type_(type),
        spelling_(std::move(spelling)) {}

  size_t AppendUsual(const std::string_view* texts, size_t count) override {
    return AppendClear(spelling_, texts, count, std::bind_front(&FloatColumn::AppendFloats, this));
  }

  Fault Parse(Value value) override {
    std::string_view text = value.text;
    if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
    Float result = 0;
    if (text.find_first_of("0123456789(") == std::string_view::npos) {
      if (value.form == Value::Form::kToken && !spelling_.strict &&
          (text == "true" || text == "false")) {
        return this->Push(Stored(text == "true" ? 1 : 0));
      }
      if (!ReadFloat(text, '.', result)) return Fault::NotA(value.text, type_.name);
      return this->Push(Stored(result));
    }
    Number number;
    if (Fault fault = ReadNumber(value.text, SpellingFor(value, spelling_), type_, number)) {
      return fault;
    }
    const std::string plain =
        fmt::format("{}0{}e{}", number.negative ? "-" : "", number.digits, number.exponent);
    if (!ReadFloat(plain, '.', result) || std::isinf(result) ||
        (Stored(std::abs(result)) == 0 && !number.digits.empty())) {
      return Fault::Of(value.text, "does not fit " + type_.name);
    }
    return this->Push(Stored(result));
  }

 private:
  [[gnu::noinline]] size_t AppendFloats(const std::string_view* texts, size_t count) {
    const char mark = spelling_.decimal == ',' ? ',' : '.';
    return this->AppendWhile(texts, count, [=](std::string_view text, T& out) {
      if (text.empty()) return false;
      const bool negative = text[0] == '-';
      const auto [digits, fraction, plain] =
          ParsePointed(text.data() + negative, text.size() - negative, mark);
      // Both sides of this division are exact, so it rounds correctly.
      if (plain && digits >> std::numeric_limits<Float>::digits == 0 &&
          fraction <= (sizeof(Float) == 4 ? 10 : 18)) {
        const Float value = static_cast<Float>(static_cast<int64_t>(digits)) /
                            static_cast<Float>(static_cast<int64_t>(kPowersOfTen[fraction]));
        out = Stored(std::copysign(value, static_cast<Float>(-static_cast<int>(negative))));
        return true;
      }
      Float value = 0;
      const bool valid = ReadFloat(text, mark, value) && std::isnormal(value);
      out = Stored(value);
      return valid;
    });
  }

  static bool ReadFloat(std::string_view text, char mark, Float& value) {
    const char* end = text.data() + text.size();
    const auto result = fast_float::from_chars_advanced(
        end - text.size(), end, value,
        fast_float::parse_options(fast_float::chars_format::general, mark));
    return result.ec == std::errc() && result.ptr == end;
  }

  static T Stored(Float value) {
    if constexpr (std::is_same_v<T, Float>) {
      return value;
    } else {
      return static_cast<T>(std::bit_cast<uint32_t>(value) >> 16);
    }
  }

  Type type_;
  Spelling spelling_;
};

class BoolColumn final : public FixedColumn<uint8_t> {
 public:
  BoolColumn(const Type& type, bool strict)
      : FixedColumn(type.name, Nature::kNumber), strict_(strict) {}

  size_t AppendUsual(const std::string_view* texts, size_t count) override {
    return AppendWhile(texts, count, [](std::string_view text, uint8_t& out) {
      if (text.size() - 1 >= 5) return false;
      const uint64_t word = LoadWord(&text.front()) << (64 - 8 * text.size()) | text.size();
      out = static_cast<int>(word == Key("true")) | static_cast<int>(word == Key("1"));
      return (out | static_cast<int>(word == Key("false")) | static_cast<int>(word == Key("0"))) !=
             0;
    });
  }

  Fault Parse(Value value) override {
    const std::optional<bool> flag = ReadBoolWord(value.text, strict_ ? 2 : std::size(kBoolWords));
    return flag ? Push(*flag ? 1 : 0) : Fault::NotA(value.text, "Bool");
  }

 private:
  static constexpr uint64_t Key(std::string_view word) {
    uint64_t key = 0;
    for (const char c : word) key = key >> 8 | static_cast<uint64_t>(c) << 56;
    return key | word.size();
  }

  bool strict_;
};

}  // namespace

std::unique_ptr<Column> NewNumberColumn(const Type& type, const Spelling& spelling) {
  if (type.kind == Kind::kBool) return std::make_unique<BoolColumn>(type, spelling.strict);
  if (type.kind == Kind::kFloat) {
    if (type.size == 2) return std::make_unique<FloatColumn<float, uint16_t>>(type, spelling);
    if (type.size == 4) return std::make_unique<FloatColumn<float>>(type, spelling);
    return std::make_unique<FloatColumn<double>>(type, spelling);
  }
  switch (type.size) {
    case 1:
      return std::make_unique<ExactColumn<uint8_t>>(type, spelling);
    case 2:
      return std::make_unique<ExactColumn<uint16_t>>(type, spelling);
    case 4:
      return std::make_unique<ExactColumn<uint32_t>>(type, spelling);
    case 8:
      return std::make_unique<ExactColumn<uint64_t>>(type, spelling);
    case 16:
      return std::make_unique<ExactColumn<std::array<uint64_t, 2>>>(type, spelling);
    default:
      return std::make_unique<ExactColumn<Wide>>(type, spelling);
  }
}

}  // namespace partload::types
