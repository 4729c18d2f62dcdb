#include "types/date_scanner.h"

#include <algorithm>
#include <span>

#include "base/text.h"
#include "types/digits.h"

namespace partload::types {
namespace {

constexpr std::string_view kMonthNames[] = {"january",   "february", "march",    "april",
                                            "may",       "june",     "july",     "august",
                                            "september", "october",  "november", "december"};
constexpr std::string_view kDayNames[] = {"monday", "tuesday",  "wednesday", "thursday",
                                          "friday", "saturday", "sunday"};

// Each method takes its piece from the front of the text, and says whether it was there.
class DateScanner {
 public:
  DateScanner(std::string_view text, DateFields& fields) : rest_(text), fields_(fields) {}

  bool Common() {
    if (!CalendarDate()) return false;
    if (rest_.empty()) return true;
    if (!Skip("T") && !SkipAny(" ,:_")) return Offset() && rest_.empty();
    if (!TimeOfDay(":")) return false;
    SkipAny(" ");
    return rest_.empty() || (Offset() && rest_.empty());
  }

  bool ByFormat(std::string_view format) {
    for (size_t i = 0; i < format.size(); ++i) {
      const bool found = format[i] == '%'   ? Directive(format[++i])
                         : format[i] == ' ' ? SkipAny(" ")
                                            : Skip(format.substr(i, 1));
      if (!found) return false;
    }
    return rest_.empty();
  }

 private:
  bool Skip(std::string_view word) {
    if (!EqualsIgnoringCase(rest_.substr(0, word.size()), word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  bool SkipAny(std::string_view characters) {
    const size_t count = std::min(rest_.find_first_not_of(characters), rest_.size());
    rest_.remove_prefix(count);
    return count > 0;
  }

  size_t DigitsAhead() const {
    return std::find_if_not(rest_.begin(), rest_.end(), IsDigit) - rest_.begin();
  }

  bool Digits(size_t least, size_t most, int& value) {
    const size_t count = std::min(DigitsAhead(), most);
    if (count < least) return false;
    value = 0;
    for (const char c : rest_.substr(0, count)) value = value * 10 + (c - '0');
    rest_.remove_prefix(count);
    return true;
  }

  // The place in `names`, from 1, of a name or its first three or more letters; else 0.
  int Name(std::span<const std::string_view> names) {
    const auto letter = [](char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; };
    const size_t length = std::find_if_not(rest_.begin(), rest_.end(), letter) - rest_.begin();
    for (size_t i = 0; length >= 3 && i < names.size(); ++i) {
      if (length <= names[i].size() && Skip(names[i].substr(0, length)))
        return static_cast<int>(i) + 1;
    }
    return 0;
  }

  bool MonthName() {
    fields_.month = Name(kMonthNames);
    return fields_.month != 0;
  }

  bool Year() { return Digits(4, 4, fields_.year); }
  bool Month() { return Digits(1, 2, fields_.month); }
  bool Day() { return Digits(1, 2, fields_.day); }

  void SkipOrdinal() { static_cast<void>(Skip("st") || Skip("nd") || Skip("rd") || Skip("th")); }

  bool CalendarDate() {
    if (Name(kDayNames) != 0) SkipAny(", ");
    const size_t digits = DigitsAhead();
    if (digits == 8) return Year() && Month() && Day();
    if (digits == 4) return YearFirst();
    if (digits == 0) {
      if (!MonthName() || !SkipAny(" .-/") || !Day()) return false;
      SkipOrdinal();
      return SkipAny(" ,-/") && Year();
    }
    if (digits > 2 || !Day()) return false;
    SkipOrdinal();
    SkipAny(" .-/");
    if (DigitsAhead() == 0) return MonthName() && (SkipAny(" .,-/"), Year());
    fields_.year_last = true;
    return Month() && SkipAny(" .-/") && Year();
  }

  bool YearFirst() {
    Year();
    if (Skip("年")) return Month() && Skip("月") && Day() && Skip("日");
    const std::string_view separator = rest_.substr(0, 1);
    if (separator.find_first_of("-/. ") != 0) return false;
    return Skip(separator) && (Month() || MonthName()) && Skip(separator) && Day();
  }

  bool Fraction() {
    const std::string_view digits = rest_.substr(0, DigitsAhead());
    rest_.remove_prefix(digits.size());
    return ReadNanoseconds(digits, fields_.nanoseconds);
  }

  bool HalfOfDay() {
    if (fields_.hour < 1 || fields_.hour > 12) return false;
    const bool afternoon = Skip("pm");
    if (!afternoon && !Skip("am")) return false;
    fields_.hour = fields_.hour % 12 + (afternoon ? 12 : 0);
    return true;
  }

  bool TimeOfDay(std::string_view mark) {
    const bool compact = DigitsAhead() == 6;
    if (!Digits(1, 2, fields_.hour) || !(compact || Skip(mark)) || !Digits(2, 2, fields_.minute)) {
      return false;
    }
    if (compact || Skip(mark)) {
      if (!Digits(2, 2, fields_.second)) return false;
      if ((Skip(".") || Skip(",")) && !Fraction()) return false;
    } else if (mark == ".") {
      return false;  // 10.30 could be ten hours and three tenths.
    }
    SkipAny(" ");
    Skip("\u202F");
    HalfOfDay();
    return true;
  }

  bool Offset() {
    const bool named = Skip("Z") || Skip("UTC") || Skip("GMT");
    if (named) fields_.offset = 0;
    const int sign = Skip("+") ? 1 : Skip("-") ? -1 : 0;
    if (sign == 0) return named;
    int hours = 0;
    int minutes = 0;
    if (!Digits(1, DigitsAhead() == 3 ? 1 : 2, hours)) return false;
    if ((Skip(":") || DigitsAhead() > 0) && !Digits(2, 2, minutes)) return false;
    fields_.offset = sign * (hours * 3600 + minutes * 60);
    return hours < 24 && minutes < 60;
  }

  bool ZoneAbbreviation() {
    constexpr size_t kShortest = 3;  // PostgreSQL's BC is no zone.
    const size_t before = rest_.size();
    const bool numeric = SkipAny("+-");
    SkipAny(numeric ? "0123456789" : "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    return before - rest_.size() >= kShortest;
  }

  bool Directive(char letter) {
    switch (letter) {
      case 'J':
        return CalendarDate();
      case 'K':
      case 'L':
        return TimeOfDay(letter == 'K' ? ":" : ".") && (SkipAny(" "), true);
      case 'N':
        return ZoneAbbreviation();
      case 'O':
        rest_.remove_prefix(std::min(rest_.find_first_of(")]"), rest_.size()));
        return true;
      case 'Y':
        return Year();
      case 'y':  // The century is POSIX's.
        if (!Digits(2, 2, fields_.year)) return false;
        fields_.year += fields_.year < 69 ? 2000 : 1900;
        return true;
      case 'm':
        return Month();
      case 'd':
      case 'e':
        return Day();
      case 'b':
      case 'B':
      case 'h':
        return MonthName();
      case 'a':
      case 'A':
        return Name(kDayNames) != 0;
      case 'H':
      case 'I':
        return Digits(1, 2, fields_.hour);
      case 'M':
        return Digits(1, 2, fields_.minute);
      case 'S':
        return Digits(1, 2, fields_.second);
      case 'f':
        return Fraction();
      case 'p':
        return HalfOfDay();
      case 'z':
      case 'Z':
        return Offset();
      default:
        return Skip("%");
    }
  }

  std::string_view rest_;
  DateFields& fields_;
};

}  // namespace

bool ScanCommonDate(std::string_view text, DateFields& fields) {
  fields = {};
  return DateScanner(text, fields).Common();
}

bool ScanDateByFormat(std::string_view text, std::string_view format, DateFields& fields) {
  fields = {};
  return DateScanner(text, fields).ByFormat(format);
}

bool ReadNanoseconds(std::string_view digits, int64_t& nanoseconds) {
  const std::string_view kept = digits.substr(0, 9);
  if (digits.empty() || !std::all_of(kept.begin(), kept.end(), IsDigit) ||
      digits.find_first_not_of('0', 9) != std::string_view::npos) {
    return false;
  }
  nanoseconds = 0;
  for (const char c : kept) nanoseconds = nanoseconds * 10 + (c - '0');
  nanoseconds *= static_cast<int64_t>(kPowersOfTen[9 - kept.size()]);
  return true;
}

}  // namespace partload::types
