// Decimal digits, eight at a time. Text must have kTextPadding behind it.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace partload::types {

static_assert(std::endian::native == std::endian::little, "Native blocks are little-endian");

constexpr std::array<uint64_t, 20> kPowersOfTen = [] {
  std::array<uint64_t, 20> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

constexpr bool IsDigit(char c) { return c >= '0' && c <= '9'; }
constexpr uint64_t EveryByte(uint8_t byte) { return 0x0101010101010101ULL * byte; }

// The value of a hexadecimal digit, or -1.
constexpr int HexDigit(char c) {
  const int lower = c | 0x20;
  return IsDigit(c) ? c - '0' : lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

inline uint64_t LoadWord(const char* text) {
  uint64_t word = 0;
  std::memcpy(&word, text, sizeof word);
  return word;
}

// 1 to 8 characters with '0' taken from each, and zeros before them.
inline uint64_t LoadDigits(const char* text, size_t size) {
  return (LoadWord(text) ^ EveryByte('0')) << (64 - 8 * size);
}

// The high bit of each byte of `digits` that is above 9.
inline uint64_t NonDigits(uint64_t digits) {
  return (((digits & EveryByte(0x7F)) + EveryByte(0x76)) | digits) & EveryByte(0x80);
}

// Joins neighbours into pairs, then fours, then all eight.
inline uint64_t DigitsValue(uint64_t digits) {
  digits = (digits * (10 * 256 + 1) >> 8) & 0x00FF00FF00FF00FFULL;
  digits = (digits * (100 * 65536 + 1) >> 16) & 0x0000FFFF0000FFFFULL;
  return digits * ((10000ULL << 32) + 1) >> 32;
}

// ParseDigits() for sizes other than 1 to 8.
inline bool ParseManyDigits(const char* text, size_t size, uint64_t& value) {
  if (size - 1 >= 20) return false;
  const uint64_t low = LoadDigits(text + size - 8, 8);
  if (size <= 16) {
    const uint64_t high = LoadDigits(text, size - 8);
    value = DigitsValue(high) * kPowersOfTen[8] + DigitsValue(low);
    return (NonDigits(high) | NonDigits(low)) == 0;
  }
  const uint64_t high = LoadDigits(text, size - 16);
  const uint64_t middle = LoadDigits(text + size - 16, 8);
  return (NonDigits(high) | NonDigits(middle) | NonDigits(low)) == 0 &&
         !__builtin_mul_overflow(DigitsValue(high), kPowersOfTen[16], &value) &&
         !__builtin_add_overflow(value, DigitsValue(middle) * kPowersOfTen[8] + DigitsValue(low),
                                 &value);
}

// Takes 1 to 20 digits whose value fits.
[[gnu::always_inline]] inline bool ParseDigits(const char* text, size_t size, uint64_t& value) {
  if (size - 1 >= 8) {
    uint64_t large = 0;  // Keeps `value` in a register on the other path.
    const bool valid = ParseManyDigits(text, size, large);
    value = large;
    return valid;
  }
  const uint64_t digits = LoadDigits(text, size);
  value = DigitsValue(digits);
  return NonDigits(digits) == 0;
}

struct Pointed {
  uint64_t digits = 0;    // All of them, as one integer.
  uint32_t fraction = 0;  // How many stand behind the mark.
  bool valid = false;
};

// ParsePointed() for sizes other than 1 to 8.
inline Pointed ParseLongPointed(const char* text, size_t size, char mark) {
  if (size - 1 >= 19) return {};
  size_t whole = 0;
  uint64_t odd = 0;
  while (whole < size && (odd = NonDigits(LoadDigits(text + whole, 8))) == 0) whole += 8;
  if (odd != 0) whole += std::countr_zero(odd) / 8;
  uint64_t before = 0;
  if (!ParseDigits(text, std::min(whole, size), before)) return {};
  if (whole >= size) return {before, 0, true};
  const auto fraction = static_cast<uint32_t>(size - whole - 1);
  uint64_t behind = 0;
  if (text[whole] != mark || !ParseDigits(text + whole + 1, fraction, behind)) return {};
  return {before * kPowersOfTen[fraction] + behind, fraction, true};
}

// Takes digits with at most one `mark` among them, up to 19 characters.
[[gnu::always_inline]] inline Pointed ParsePointed(const char* text, size_t size, char mark) {
  if (size - 1 >= 8) return ParseLongPointed(text, size, mark);
  // No branch depends on where the mark is, or on whether there is one.
  const uint64_t digits = LoadDigits(text, size);
  const uint64_t odd = NonDigits(digits) >> 7;
  const uint64_t marks = odd != 0;
  const uint64_t before = odd - marks;
  const uint64_t rest = digits ^ odd * static_cast<uint8_t>(mark ^ '0');
  const uint64_t wrong = (odd & before) | (rest & odd * 0xFF);
  return {DigitsValue((rest & before) << 8 | (rest & ~before)),
          7 - static_cast<uint32_t>(std::countr_zero(odd | 1ULL << 56)) / 8,
          wrong == 0 && size > marks};
}

}  // namespace partload::types
