#include "types/number.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "types/digits.h"

namespace partload::types {
namespace {

// A number's runs of digits, and the marks between them.
struct Pieces {
  bool negative = false;
  std::string digits;
  std::string marks;  // '.', ',', or ' ' for the marks that only ever separate thousands.
  size_t first_run = 0;
  size_t last_run = 0;
  bool inner_runs_of_three = true;
  int64_t exponent = 0;
};

bool SkipPrefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

char SkipMark(std::string_view& text) {
  if (SkipPrefix(text, ".")) return '.';
  if (SkipPrefix(text, ",")) return ',';
  for (const std::string_view mark : {" ", "'", "\u00A0", "\u202F", "\u2019"}) {
    if (SkipPrefix(text, mark)) return ' ';
  }
  return 0;
}

bool ReadExponent(std::string_view text, int64_t& exponent) {
  if (text.empty()) return true;
  if (!SkipPrefix(text, "e") && !SkipPrefix(text, "E")) return false;
  const bool negative = SkipPrefix(text, "-");
  if (!negative) SkipPrefix(text, "+");
  for (const char c : text) {
    if (!IsDigit(c)) return false;
    exponent = std::min<int64_t>(exponent * 10 + (c - '0'), 1'000'000'000);
  }
  if (negative) exponent = -exponent;
  return !text.empty();
}

bool CutIntoPieces(std::string_view text, Pieces& pieces) {
  pieces.negative = SkipPrefix(text, "-") || SkipPrefix(text, "\u2212");
  if (!pieces.negative) SkipPrefix(text, "+");
  while (true) {
    const size_t run = std::find_if_not(text.begin(), text.end(), IsDigit) - text.begin();
    pieces.digits += text.substr(0, run);
    text.remove_prefix(run);
    if (pieces.marks.empty()) pieces.first_run = run;
    pieces.last_run = run;
    const char mark = text.empty() ? '\0' : SkipMark(text);
    if (mark == 0) break;
    if (!pieces.marks.empty() && run != 3) pieces.inner_runs_of_three = false;
    pieces.marks += mark;
  }
  return !pieces.digits.empty() && ReadExponent(text, pieces.exponent);
}

enum class LastMark { kNone, kDecimal, kThousands, kEither, kMalformed };

LastMark RoleOfLastMark(const Pieces& pieces) {
  const std::string& marks = pieces.marks;
  if (marks.empty()) return LastMark::kNone;
  const bool starts_groups = pieces.first_run >= 1 && pieces.first_run <= 3 &&
                             pieces.digits[0] != '0' && pieces.inner_runs_of_three;
  const size_t other = marks.find_first_not_of(marks[0]);
  if (other != std::string::npos) {
    const bool valid = starts_groups && other == marks.size() - 1 && marks.back() != ' ';
    return valid ? LastMark::kDecimal : LastMark::kMalformed;
  }
  const bool thousands = starts_groups && pieces.last_run == 3 && pieces.exponent == 0;
  if (marks.size() > 1 || marks[0] == ' ') {
    return thousands ? LastMark::kThousands : LastMark::kMalformed;
  }
  return thousands ? LastMark::kEither : LastMark::kDecimal;
}

LastMark SettleMark(char mark, const Spelling& spelling, const Type& type) {
  if (mark == spelling.decimal) return LastMark::kDecimal;
  const bool integer = type.kind == Kind::kInt || type.kind == Kind::kUInt;
  if (spelling.decimal != 0) {
    const bool grouping = spelling.grouping || (integer && spelling.integer_grouping);
    return grouping ? LastMark::kThousands : LastMark::kEither;
  }
  // With nothing known, a point is what it is to ClickHouse, which takes none in an integer.
  const bool point = mark == '.' && !integer && spelling.unknown_mark != UnknownMark::kOnlyClear;
  return point ? LastMark::kDecimal : LastMark::kEither;
}

// Returns false on overflow.
bool MultiplyAdd(Wide& wide, uint64_t factor, uint64_t addend) {
  for (uint64_t& word : wide) {
    const __uint128_t product = static_cast<__uint128_t>(word) * factor + addend;
    word = static_cast<uint64_t>(product);
    addend = static_cast<uint64_t>(product >> 64);
  }
  return addend == 0;
}

int BitsIn(const Wide& wide) {
  for (int i = 3; i >= 0; --i) {
    if (wide[i] != 0) return 64 * i + static_cast<int>(std::bit_width(wide[i]));
  }
  return 0;
}

Wide Inverted(Wide wide) {
  for (uint64_t& word : wide) word = ~word;
  return wide;
}

Fault OutOfRange(std::string_view text, const Type& type) {
  std::string range;
  if (type.kind == Kind::kDecimal) {
    range = fmt::format(" ({} digits before the point)", type.precision - type.scale);
  } else if (type.size <= 8) {
    const uint64_t most = ~0ULL >> (64 - 8 * type.size);
    range = type.kind == Kind::kUInt ? fmt::format(" (0 to {})", most)
                                     : fmt::format(" (-{} to {})", most / 2 + 1, most / 2);
  }
  return Fault::Of(text, fmt::format("does not fit {}{}", type.name, range));
}

}  // namespace

Fault ReadNumber(std::string_view text, const Spelling& spelling, const Type& type,
                 Number& number) {
  Pieces pieces;
  if (!CutIntoPieces(text, pieces)) return Fault::NotA(text, type.name);
  const bool integer = type.kind == Kind::kInt || type.kind == Kind::kUInt;
  if (spelling.strict && !pieces.marks.empty() && (integer || pieces.marks != ".")) {
    return Fault::NotA(text, type.name);
  }
  if (spelling.strict && integer && pieces.exponent != 0) return Fault::NotA(text, type.name);

  LastMark role = RoleOfLastMark(pieces);
  if (role == LastMark::kEither) role = SettleMark(pieces.marks[0], spelling, type);
  if (role == LastMark::kMalformed) return Fault::NotA(text, type.name);
  if (role == LastMark::kEither) {
    return Fault::Of(text, "could have a decimal mark or a separator of thousands",
                     "name the decimal mark with --decimal . or --decimal ,");
  }
  const char other_mark = role == LastMark::kDecimal ? ',' : '.';
  if (spelling.decimal == 0 && spelling.unknown_mark == UnknownMark::kPoint &&
      pieces.marks.ends_with(other_mark)) {
    return Fault::Of(text, "shows that the decimal mark is a comma, which the first rows did not",
                     "pass --decimal , if 1.234 means a thousand and more, or else --decimal .")
        .Refuting();
  }
  if (role == LastMark::kDecimal && spelling.decimal != 0 &&
      pieces.marks.back() != spelling.decimal) {
    return Fault::NotA(
        text, fmt::format("{} where the decimal mark is '{}'", type.name, spelling.decimal),
        "if the whole input uses the other mark, name it with --decimal");
  }

  number = {.negative = pieces.negative, .exponent = pieces.exponent};
  if (role == LastMark::kDecimal) number.exponent -= static_cast<int64_t>(pieces.last_run);
  const size_t first = pieces.digits.find_first_not_of('0');
  if (first == std::string::npos) return {};
  const size_t end = pieces.digits.find_last_not_of('0') + 1;
  number.exponent += static_cast<int64_t>(pieces.digits.size() - end);
  number.digits = pieces.digits.substr(first, end - first);
  return {};
}

MarkEvidence MarksOf(std::string_view text) {
  Pieces pieces;
  if (!CutIntoPieces(text, pieces)) return {};
  const LastMark role = RoleOfLastMark(pieces);
  if (role == LastMark::kDecimal) {
    return {pieces.marks.back(), pieces.marks.size() > 1 && pieces.marks[0] != ' '};
  }
  if (role != LastMark::kThousands || pieces.marks[0] == ' ') return {};
  return {pieces.marks[0] == '.' ? ',' : '.', true};
}

bool RoundNumber(Number& number, int scale) {
  std::string& digits = number.digits;
  const int64_t kept = std::ssize(digits) + number.exponent + scale;
  if (digits.empty() || kept >= std::ssize(digits)) return false;
  const bool up = kept >= 0 && digits[kept] >= '5';
  digits.resize(std::max<int64_t>(kept, 0));
  // Nines carry, and become the zeros that a Number does not end in.
  const size_t end = digits.find_last_not_of(up ? '9' : '0') + 1;
  number.exponent = static_cast<int64_t>(digits.size() - end) - scale;
  digits.resize(end);
  if (up && digits.empty()) digits = "0";
  if (up) ++digits.back();
  return true;
}

Fault ToScaledInteger(const Number& number, const Type& type, std::string_view text, Wide& wide) {
  wide = {};
  if (number.digits.empty()) return {};
  const int64_t zeros = number.exponent + type.scale;
  if (zeros < 0) {
    if (type.kind != Kind::kDecimal) {
      return Fault::Of(text, fmt::format("is not a whole number, as {} needs", type.name));
    }
    return Fault::Of(text, fmt::format("would lose digits in {}", type.name),
                     "pass --round, or give the column a larger scale");
  }
  const int64_t length = static_cast<int64_t>(number.digits.size()) + zeros;
  if (length > (type.kind == Kind::kDecimal ? type.precision : 78)) return OutOfRange(text, type);
  bool fits = true;
  for (const char digit : number.digits) fits &= MultiplyAdd(wide, 10, digit - '0');
  for (int64_t i = 0; i < zeros; ++i) fits &= MultiplyAdd(wide, 10, 0);

  const int bits = 8 * type.size - (type.kind == Kind::kUInt ? 0 : 1);
  if (number.negative) {
    wide = Inverted(wide);
    MultiplyAdd(wide, 1, 1);
    fits &= type.kind != Kind::kUInt && BitsIn(Inverted(wide)) <= bits;
  } else {
    fits &= BitsIn(wide) <= bits;
  }
  return fits ? Fault() : OutOfRange(text, type);
}

}  // namespace partload::types
