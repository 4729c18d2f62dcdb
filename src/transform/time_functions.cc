#include <fmt/core.h>

#include "base/text.h"
#include "transform/casts.h"
#include "transform/functions.h"
#include "transform/patterns.h"
#include "transform/tokens.h"

namespace partload::transform {
namespace {

using ByUnit = std::map<std::string, std::string>;

// Java's week of the year: the days before the first ISO week are week 0.
constexpr const char* kWeekOfYear = "toWeek(#0, 1)";

std::string UnitArgument(const Values& a, size_t index) {
  return index < a.size() ? Upper(LiteralOf(a[index], "a unit of time")) : "DAY";
}

const std::string& ForUnit(const ByUnit& table, const std::string& unit, const char* function) {
  const auto found = table.find(unit);
  if (found == table.end()) Reject(fmt::format("{} does not support the unit {}", function, unit));
  return found->second;
}

Value DateAdd(Scope& scope, const Values& a) {
  static const ByUnit kAdders = {{"YEAR", "addYears"},     {"MONTH", "addMonths"},
                                 {"WEEK", "addWeeks"},     {"DAY", "addDays"},
                                 {"HOUR", "addHours"},     {"MINUTE", "addMinutes"},
                                 {"SECOND", "addSeconds"}, {"MILLISECOND", "addMilliseconds"}};
  const std::string unit = UnitArgument(a, 2);
  const std::string sum = ForUnit(kAdders, unit, "DATEADD") + "(#0, #1)";
  // A unit that the value does not have leaves it as it is.
  const bool of_calendar = unit == "YEAR" || unit == "MONTH" || unit == "WEEK" || unit == "DAY";
  if (a[0].type == (of_calendar ? Type::kTime : Type::kDate)) return a[0];
  if (a[0].type != Type::kTime) return scope.Make(a[0].type, sum, a);
  return Cast(scope, scope.Make(Type::kTimestamp, sum, a), "TIME", {});
}

Value DateDiff(Scope& scope, const Values& a) {
  const std::string months =
      "(toYear(#1) * 12 + toMonth(#1) - toYear(#0) * 12 - toMonth(#0) + multiIf("
      "toYYYYMM(#1) > toYYYYMM(#0) AND toDayOfMonth(#1) < toDayOfMonth(#0), -1, "
      "toYYYYMM(#1) < toYYYYMM(#0) AND toDayOfMonth(#1) > toDayOfMonth(#0), 1, 0))";
  const auto elapsed = [](int64_t milliseconds) {
    return fmt::format("intDiv(toUnixTimestamp64Micro(#1) - toUnixTimestamp64Micro(#0), {})",
                       milliseconds * 1000);
  };
  const ByUnit differences = {{"YEAR", "intDiv(" + months + ", 12)"},
                              {"MONTH", months},
                              {"WEEK", elapsed(604'800'000)},
                              {"DAY", "dateDiff('day', toDate32(#0), toDate32(#1))"},
                              {"DAYTIME", elapsed(86'400'000)},
                              {"HOUR", elapsed(3'600'000)},
                              {"MINUTE", elapsed(60'000)},
                              {"SECOND", elapsed(1000)},
                              {"MILLISECOND", elapsed(1)}};
  return scope.Make(Type::kInteger, ForUnit(differences, UnitArgument(a, 2), "DATEDIFF"),
                    {ToTimestamp(scope, a[0]), ToTimestamp(scope, a[1])});
}

// By way of text, since toStartOfYear and its kin know no time before 1970.
Value DateTrunc(Scope& scope, const Values& a) {
  static const ByUnit kKept = {{"YEAR", "4"},  {"MONTH", "7"},   {"DAY", "10"},
                               {"HOUR", "13"}, {"MINUTE", "16"}, {"SECOND", "19"}};
  return scope.Make(Type::kTimestamp,
                    fmt::format("toDateTime64(left(toString(#0), {0}) || "
                                "substring('0000-01-01 00:00:00', {0} + 1), 6, 'UTC')",
                                ForUnit(kKept, UnitArgument(a, 1), "DATE_TRUNC")),
                    {ToTimestamp(scope, a[0])});
}

Value Extract(Scope& scope, const Value& value, const std::string& unit) {
  static const ByUnit kFields = {
      {"MILLENNIUM", "intDiv(toYear(#0) - 1, 1000) + 1"},
      {"CENTURY", "intDiv(toYear(#0) - 1, 100) + 1"},
      {"DECADE", "intDiv(toYear(#0), 10)"},
      {"YEAR", "toYear(#0)"},
      {"ISOYEAR", "toISOYear(#0)"},
      {"QUARTER", "toQuarter(#0)"},
      {"MONTH", "toMonth(#0)"},
      {"WEEK", kWeekOfYear},
      {"DAY", "toDayOfMonth(#0)"},
      {"DOY", "toDayOfYear(#0)"},
      {"DAYOFYEAR", "toDayOfYear(#0)"},
      {"DOW", "toDayOfWeek(#0) % 7"},
      {"ISODOW", "toDayOfWeek(#0)"},
      {"DAYOFWEEK", "toDayOfWeek(#0)"},
      {"HOUR", "toHour(#0)"},
      {"MINUTE", "toMinute(#0)"},
      {"SECOND", "toSecond(#0)"},
      {"MILLISECOND", "toInt64(substring(toString(#0), 21, 3))"},
      {"EPOCH", "toUnixTimestamp64Second(toDateTime64(left(toString(#0), 19), 0, 'UTC'))"}};
  const std::string& pattern = ForUnit(kFields, unit, "EXTRACT");
  const bool of_clock = unit == "HOUR" || unit == "MINUTE" || unit.ends_with("SECOND");
  if (value.type == (of_clock ? Type::kDate : Type::kTime)) {
    Reject(fmt::format("{} has no {}", Describe(value.type), unit));
  }
  return scope.Make(Type::kInteger, pattern, {ToTimestamp(scope, value)});
}

Value DatePattern(const Value& argument) {
  return Text(TranslateDatePattern(LiteralOf(argument, "a date pattern")));
}

Value FormatTime(Scope& scope, const Value& time, const Value& pattern) {
  return scope.Make(Type::kString, "formatDateTimeInJodaSyntax(#0, #1)",
                    {ToTimestamp(scope, time), DatePattern(pattern)});
}

// NULL unless the result prints as the text, since the engine reads more loosely than Java.
Value TryParseTime(Scope& scope, const Values& a) {
  const Value pattern = DatePattern(a[1]);
  if (Contains(*pattern.literal, "yy") && !Contains(*pattern.literal, "yyyy")) {
    Reject("a two-digit year cannot be parsed; write the century in front of it");
  }
  const Value loose = scope.Make(
      Type::kTimestamp, "toDateTime64(parseDateTime64InJodaSyntaxOrNull(#0, #1, 'UTC'), 6, 'UTC')",
      {a[0], pattern});
  return scope.Make(
      Type::kTimestamp,
      R"(if(replaceRegexpAll(#0, '\\b0+', '') = replaceRegexpAll(#2, '\\b0+', ''), #1, NULL))",
      {a[0], loose, FormatTime(scope, loose, a[1])});
}

Value ParseTime(Scope& scope, const Values& a) {
  const Value parsed = TryParseTime(scope, a);
  const bool has_date = Contains(*a[1].literal, "yy");
  const bool has_clock = Contains(*a[1].literal, "mm");
  if (!has_date && !has_clock) Reject("a date pattern needs yyyy or mm");
  Value stamp =
      scope.Unless(parsed, scope.Make(Type::kBool, "#0 IS NOT NULL AND #1 IS NULL", {a[0], parsed}),
                   "PARSEDATETIME: a value does not match " + *a[1].literal);
  if (has_date && has_clock) return stamp;
  return Cast(scope, stamp, has_date ? "DATE" : "TIME", {});
}

Value FromUnixTime(Scope& scope, const Values& a) {
  if (a.size() < 3)
    return FormatTime(scope, scope.Make(Type::kTimestamp, "toDateTime64(#0, 0)", a), a[1]);
  std::string zone = LiteralOf(a[2], "a time zone");
  int64_t offset = 0;
  // UTC+8, GMT-03:30 and +08:00 are offsets; all else is a zone's name.
  const size_t sign = zone.starts_with("UTC") || zone.starts_with("GMT") ? 3 : 0;
  if (sign < zone.size() && (zone[sign] == '+' || zone[sign] == '-')) {
    const std::vector<std::string> pieces = Split(zone.substr(sign + 1), ':');
    const uint64_t hours = pieces.empty() ? 99 : ParseUnsigned(pieces[0]).value_or(99);
    const uint64_t minutes = pieces.size() < 2 ? 0 : ParseUnsigned(pieces[1]).value_or(99);
    if (hours > 18 || minutes > 59 || pieces.size() > 2) Reject("unknown time zone " + zone);
    offset = (zone[sign] == '-' ? -60 : 60) * static_cast<int64_t>(hours * 60 + minutes);
    zone = "UTC";
  }
  const Value time = scope.Make(Type::kTimestamp, "toDateTime64(#0 + #1, 0, #2)",
                                {a[0], Integer(offset), Text(zone)});
  return FormatTime(scope, time, a[1]);
}

}  // namespace

void AddTimeFunctions(Functions& functions) {
  Functions& f = functions;
  f["NOW"] = f["CURRENT_TIMESTAMP"] =
      Simple("", Type::kTimestamp, "toDateTime64(toString(now()), 6, 'UTC')");
  f["CURRENT_DATE"] = Simple("", Type::kDate, "toDate32(today())");
  f["CURRENT_TIME"] = {
      "", [](Scope& s, const Values&) { return Cast(s, CallFunction(s, "NOW", {}), "TIME", {}); }};
  f["DATEADD"] = f["TIMESTAMPADD"] = {"ti|s", DateAdd};
  f["DATEDIFF"] = {"tt|s", DateDiff};
  f["DATE_TRUNC"] = {"t|s", DateTrunc};
  f["DAYNAME"] = Simple("t", Type::kString, "dateName('weekday', #0)");
  f["MONTHNAME"] = Simple("t", Type::kString, "dateName('month', #0)");
  f["EXTRACT"] = {"ts",
                  [](Scope& s, const Values& a) { return Extract(s, a[0], UnitArgument(a, 1)); }};
  const ByUnit shorthands = {
      {"YEAR", "YEAR"},        {"QUARTER", "QUARTER"},    {"MONTH", "MONTH"},
      {"DAY_OF_MONTH", "DAY"}, {"DAY_OF_WEEK", "ISODOW"}, {"DAY_OF_YEAR", "DOY"},
      {"HOUR", "HOUR"},        {"MINUTE", "MINUTE"},      {"SECOND", "SECOND"}};
  for (const auto& entry : shorthands) {
    f[entry.first] = {
        "t", [unit = entry.second](Scope& s, const Values& a) { return Extract(s, a[0], unit); }};
  }
  f["WEEK"] = Simple("t", Type::kInteger, std::string(kWeekOfYear) + " + 1");
  f["FORMATDATETIME"] = {"ts", [](Scope& s, const Values& a) { return FormatTime(s, a[0], a[1]); }};
  f["PARSEDATETIME"] = f["TO_DATE"] = {"ss", ParseTime};
  f["IS_DATE"] = {"ss", [](Scope& s, const Values& a) {
                    return s.Make(Type::kBool, "toBool(#0 IS NULL OR #1 IS NOT NULL)",
                                  {a[0], TryParseTime(s, a)});
                  }};
  f["FROM_UNIXTIME"] = {"is|s", FromUnixTime};
}

}  // namespace partload::transform
