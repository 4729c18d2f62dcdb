#include "types/date.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "types/date_scanner.h"
#include "types/dialects.h"
#include "types/digits.h"

namespace partload::types {
namespace {

constexpr std::string_view kUnixTime = "%s";
constexpr const char* kDateFormatHint = "describe it with --date-format, such as '%d/%m/%Y %H:%M'";

// The pattern letters of Java and of spreadsheets, longest first.
constexpr std::pair<std::string_view, std::string_view> kPatternLetters[] = {
    {"yyyy", "%Y"}, {"YYYY", "%Y"}, {"yy", "%y"},        {"YY", "%y"},
    {"MMMM", "%B"}, {"MMM", "%b"},  {"MM", "%m"},        {"M", "%m"},
    {"dd", "%d"},   {"DD", "%d"},   {"d", "%d"},         {"D", "%d"},
    {"HH", "%H"},   {"H", "%H"},    {"hh", "%I"},        {"h", "%I"},
    {"mm", "%M"},   {"ss", "%S"},   {"SSSSSSSSS", "%f"}, {"SSSSSS", "%f"},
    {"SSS", "%f"},  {"S", "%f"},    {"a", "%p"},         {"XXX", "%z"},
    {"X", "%z"},    {"Z", "%z"},    {"EEEE", "%A"},      {"EEE", "%a"},
    {"'", ""}};
constexpr std::pair<std::string_view, std::string_view> kShorthands[] = {
    {"%%", "%%"},    {"%F", "%Y-%m-%d"}, {"%T", "%H:%M:%S"}, {"%D", "%m/%d/%y"},
    {"%R", "%H:%M"}, {"%i", "%M"},       {"%-", "%"}};

template <size_t kCount>
std::string Translate(std::string_view format,
                      const std::pair<std::string_view, std::string_view> (&table)[kCount]) {
  std::string result;
  while (!format.empty()) {
    const auto* entry = std::find_if(
        table, table + kCount, [&](const auto& pair) { return format.starts_with(pair.first); });
    const bool found = entry != table + kCount;
    result += found ? entry->second : format.substr(0, 1);
    format.remove_prefix(found ? entry->first.size() : 1);
  }
  return result;
}

std::string CheckedDateFormat(const std::string& given) {
  if (given.empty() || given == kUnixTime) return given;
  std::string format =
      Contains(given, "%") ? Translate(given, kShorthands) : Translate(given, kPatternLetters);
  std::string letters;
  for (size_t i = 0; i < format.size(); ++i) {
    if (format[i] == '%') letters += ++i < format.size() ? format[i] : '?';
  }
  const auto has = [&](const char* any) { return letters.find_first_of(any) != std::string::npos; };
  if (letters.find_first_not_of(kDateDirectives) != std::string::npos || !has("Yy") ||
      !has("mbBh")) {
    throw Error(ErrorKind::kUsage,
                fmt::format("--date-format {} is not a date format", Show(given)),
                "it needs a year and a month, and takes %Y %y %m %b %d %a %H %I %p %M %S %f %z; "
                "or give %s alone for Unix time");
  }
  return format;
}

// Seconds, with a fraction or without. Unless `any_length`, the count of digits must tell it from
// other numbers, and then 13, 16 and 19 digits are milli-, micro- and nanoseconds.
bool ReadUnixTime(std::string_view text, bool any_length, Moment& moment) {
  const bool negative = any_length && text.starts_with('-');
  text.remove_prefix(negative ? 1 : 0);
  std::string_view whole = text.substr(0, text.find('.'));
  std::string_view fraction = whole.size() < text.size() ? text.substr(whole.size() + 1) : "0";
  if (!any_length && (text.size() == 13 || text.size() == 16 || text.size() == 19) &&
      whole.size() == text.size()) {
    whole = text.substr(0, 10);
    fraction = text.substr(10);
  }
  if (whole.size() > (any_length ? 12 : 10) || whole.size() < (any_length ? 1 : 9)) return false;
  const std::optional<uint64_t> seconds = ParseUnsigned(whole);
  moment = {.seconds = static_cast<int64_t>(seconds.value_or(0)), .offset = 0};
  if (!seconds || !ReadNanoseconds(fraction, moment.nanoseconds)) return false;
  if (negative) {
    moment.seconds = -moment.seconds - (moment.nanoseconds > 0 ? 1 : 0);
    moment.nanoseconds = (1'000'000'000 - moment.nanoseconds) % 1'000'000'000;
  }
  return true;
}

// Mends two slips that leave no doubt: uneven separators, as in 2024/01-13 and 2024-0113, and a
// point with no digits after the seconds. Empty if `text` does not start with such a date.
std::string WithoutSlips(std::string_view text) {
  std::string mended;
  for (const size_t digits : {4, 2, 2}) {
    if (!mended.empty() && text.find_first_of("-/") == 0) text.remove_prefix(1);
    if (text.size() < digits || !ParseUnsigned(text.substr(0, digits))) return "";
    mended.append(mended.empty() ? "" : "-").append(text.substr(0, digits));
    text.remove_prefix(digits);
  }
  constexpr size_t kPoint = std::string_view(" 00:00:00").size();
  const bool bare_point =
      text.find('.') == kPoint && (text.size() == kPoint + 1 || !IsDigit(text[kPoint + 1]));
  mended += text.substr(0, kPoint);
  if (text.size() > kPoint) mended += text.substr(kPoint + (bare_point ? 1 : 0));
  return mended;
}

bool ScanByPatterns(std::string_view text, DateFields& fields) {
  return std::ranges::any_of(kTimePatterns, [&](std::string_view pattern) {
    return ScanDateByFormat(text, pattern, fields);
  });
}

char OrderOf(const DateFields& fields) {
  if (!fields.year_last || (fields.day > 12) == (fields.month > 12)) return 0;
  return fields.day > 12 ? 'd' : 'm';
}

Fault ToMoment(const DateFields& f, std::string_view text, Moment& moment) {
  if (f.year < 1 || f.month < 1 || f.month > 12 || f.day < 1 ||
      f.day > DaysInMonth(f.year, f.month)) {
    return Fault::Of(text, "is not a day of the calendar",
                     f.year == 0 ? "if it stands for no date, pass it to --null" : "");
  }
  if (f.hour > 23 || f.minute > 59 || f.second > 59) return Fault::Of(text, "is not a time of day");
  moment = {
      DayNumber(f.year, f.month, f.day) * kSecondsPerDay + f.hour * 3600 + f.minute * 60 + f.second,
      f.nanoseconds, f.offset};
  return {};
}

}  // namespace

DateReader::DateReader(const Spelling& spelling)
    : order_(spelling.date_order), strict_(spelling.strict) {
  const std::string word = Lower(spelling.date_format);
  if (word == "dmy" || word == "mdy") {
    order_ = word[0];
    return;
  }
  format_ = CheckedDateFormat(spelling.date_format);
  const size_t day = std::min(format_.find("%d"), format_.find("%e"));
  const size_t month = format_.find("%m");
  if (day == std::string::npos || month == std::string::npos) return;
  if (std::min(format_.find("%Y"), format_.find("%y")) > std::min(day, month)) {
    order_ = day < month ? 'd' : 'm';
  } else {
    reads_iso_ = month < day;
  }
}

Fault DateReader::Read(std::string_view text, std::string_view type, Moment& moment) const {
  DateFields fields;
  if (format_ == kUnixTime) {
    if (ReadUnixTime(text, true, moment)) return {};
  } else if (!format_.empty() && ScanDateByFormat(text, format_, fields)) {
    return ToMoment(fields, text, moment);
  }
  if (strict_ && (text.size() < 10 || text[4] != '-')) return Fault::NotA(text, type);
  if (ReadUnixTime(text, false, moment)) return {};
  const bool compact = text.size() == 14 && ScanDateByFormat(text, "%Y%m%d%H%M%S", fields);
  const bool scanned =
      compact || ScanCommonDate(text, fields) ||
      (!strict_ && (ScanByPatterns(text, fields) || ScanCommonDate(WithoutSlips(text), fields)));
  if (!reads_iso_ || !scanned) {
    // No format describes a word, or brackets.
    const bool describable = std::ranges::any_of(text, IsDigit) && text.find_first_of("[{") != 0;
    if (format_.empty()) return Fault::NotA(text, type, describable ? kDateFormatHint : "");
    return Fault::Of(text, "does not match the date format " + format_);
  }
  if (!fields.year_last) return ToMoment(fields, text, moment);

  const char proven = OrderOf(fields);
  if (order_ == 0 && proven == 0 && fields.day != fields.month && fields.day <= 12) {
    return Fault::Of(text, "could have the day or the month first",
                     "say which with --date-format '%d/%m/%Y' or --date-format '%m/%d/%Y'");
  }
  if (order_ != 0 && proven != 0 && proven != order_) {
    return Fault::Of(text,
                     fmt::format("does not have the {} first, as this input's dates do",
                                 order_ == 'd' ? "day" : "month"),
                     kDateFormatHint);
  }
  if (order_ == 'm' || proven == 'm') std::swap(fields.day, fields.month);
  return ToMoment(fields, text, moment);
}

char DateOrderOf(std::string_view text) {
  DateFields fields;
  return ScanCommonDate(text, fields) || ScanByPatterns(text, fields) ? OrderOf(fields) : '\0';
}

}  // namespace partload::types
