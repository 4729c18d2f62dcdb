// Date, Date32, DateTime, DateTime64, Time and Time64.
#include <fmt/core.h>

#include <charconv>
#include <cstdlib>

#include "base/text.h"
#include "types/date.h"
#include "types/date_scanner.h"
#include "types/digits.h"
#include "types/families.h"
#include "types/range.h"
#include "types/zone.h"

namespace partload::types {
namespace {

// The fast paths know only these years.
constexpr int kYears = kLastYear - kFirstYear + 1;
constexpr int kFirstDay = DayNumber(kFirstYear, 1, 1);
constexpr int kLastDay = DayNumber(kLastYear, 12, 31);

// The number of each month's first day.
constexpr auto kMonthStarts = [] {
  std::array<int, kYears * 12 + 1> starts{};
  for (int i = 0; i <= kYears * 12; ++i) starts[i] = DayNumber(kFirstYear + i / 12, i % 12 + 1, 1);
  return starts;
}();

// Turns "12?34?56", where '?' is `separator`, into 12, 34 and 56 in bytes 0, 3 and 6.
inline bool ReadThreePairs(const char* text, uint64_t separator, uint64_t& pairs) {
  constexpr uint64_t kSeparators = 0x0000010000010000;
  const uint64_t digits = LoadWord(text) ^ EveryByte('0') ^ kSeparators * (separator ^ '0');
  pairs = digits * 10 + (digits >> 8);
  return (NonDigits(digits) | (digits & kSeparators * 0xFF)) == 0;
}

inline bool ReadIsoDate(const char* text, int& number) {
  uint64_t pairs = 0;
  const unsigned tens = static_cast<unsigned char>(text[0]) - '0';
  const unsigned ones = static_cast<unsigned char>(text[1]) - '0';
  if (!ReadThreePairs(text + 2, '-', pairs) || ones > 9) return false;
  const uint64_t year = tens * 1000ULL + ones * 100ULL + (pairs & 0xFF) - kFirstYear;
  const uint64_t month = (pairs >> 24 & 0xFF) - 1;
  const auto day = static_cast<int>(pairs >> 48 & 0xFF);
  if (year >= kYears || month >= 12 || day == 0) return false;
  number = kMonthStarts[year * 12 + month] + day - 1;
  return number < kMonthStarts[year * 12 + month + 1];
}

inline bool ReadIsoTime(const char* text, int& seconds) {
  uint64_t pairs = 0;
  const bool valid = ReadThreePairs(text, ':', pairs);
  const auto hour = static_cast<int>(pairs & 0xFF);
  const auto minute = static_cast<int>(pairs >> 24 & 0xFF);
  const auto second = static_cast<int>(pairs >> 48 & 0xFF);
  seconds = hour * 3600 + minute * 60 + second;
  return valid && hour < 24 && minute < 60 && second < 60;
}

// A bare integer in JSON or in brackets, which ClickHouse takes for the stored number.
std::optional<int64_t> StoredNumber(Value value, const Spelling& spelling) {
  if (value.form != Value::Form::kToken || value.text.empty() || spelling.strict ||
      !spelling.date_format.empty()) {
    return std::nullopt;
  }
  int64_t number = 0;
  const char* end = value.text.data() + value.text.size();
  const auto result = std::from_chars(&value.text.front(), end, number);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return number;
}

Fault OutsideRange(std::string_view text, const Type& type, const Spelling& spelling) {
  return Fault::Of(text, fmt::format("is outside the range of {} ({})", type.name,
                                     DescribeRange(type, spelling.far_years)));
}

// Brings `nanoseconds` to one of the type's ticks, which may be the next second, or refuses to.
Fault FitFraction(int64_t& nanoseconds, std::string_view text, const Type& type,
                  const Spelling& spelling) {
  const auto tick = static_cast<int64_t>(kPowersOfTen[9 - type.scale]);
  if (nanoseconds % tick == 0) return {};
  if (spelling.round) {
    nanoseconds = (nanoseconds + tick / 2) / tick * tick;
    spelling.CountRounded();
    return {};
  }
  return Fault::Of(text, fmt::format("would lose digits of its second in {}", type.name),
                   "pass --round, or use a type with more digits, such as DateTime64(6)");
}

template <typename T>
class DateColumn final : public FixedColumn<T> {
 public:
  DateColumn(const Type& type, const Spelling& spelling)
      : FixedColumn<T>(type.name, Column::Nature::kNumber),
        type_(type),
        spelling_(spelling),
        reader_(spelling),
        range_(StoredRange(type, spelling.far_years)) {}

  size_t AppendUsual(const std::string_view* texts, size_t count) override {
    if (!reader_.reads_iso()) return 0;
    return this->AppendWhile(texts, count, [](std::string_view text, T& out) {
      int day = 0;
      if (text.size() != 10 || !ReadIsoDate(&text.front(), day)) return false;
      out = static_cast<T>(day);
      return out == day;
    });
  }

  Fault Parse(Value value) override {
    const std::optional<int64_t> stored = StoredNumber(value, spelling_);
    if (stored && range_.Holds(*stored)) return this->Push(static_cast<T>(*stored));
    Moment moment;
    if (Fault fault = reader_.Read(value.text, type_.name, moment)) return fault;
    if (moment.seconds % kSecondsPerDay != 0 || moment.nanoseconds != 0) {
      return Fault::Of(value.text, "would lose its time of day in " + type_.name,
                       "make the column a DateTime, or take the time off the values");
    }
    const int64_t day = moment.seconds / kSecondsPerDay;
    if (range_.Holds(day)) return this->Push(static_cast<T>(day));
    return OutsideRange(value.text, type_, spelling_);
  }

 private:
  Type type_;
  Spelling spelling_;
  DateReader reader_;
  Range range_;
};

template <typename T>
class DateTimeColumn final : public FixedColumn<T> {
 public:
  DateTimeColumn(const Type& type, const Spelling& spelling)
      : FixedColumn<T>(type.name, Column::Nature::kNumber),
        type_(type),
        spelling_(spelling),
        reader_(spelling),
        zone_(type.time_zone.empty() ? spelling.time_zone : type.time_zone),
        ticks_per_second_(static_cast<int64_t>(kPowersOfTen[type.scale])),
        range_(StoredRange(type, spelling.far_years)),
        near_range_(StoredRange(type, false)) {}

  size_t AppendUsual(const std::string_view* texts, size_t count) override {
    if (!reader_.reads_iso()) return 0;
    return this->AppendWhile(texts, count,
                             [this](std::string_view text, T& out) { return ReadIso(text, out); });
  }

  Fault Parse(Value value) override {
    const std::optional<int64_t> stored = StoredNumber(value, spelling_);
    if (stored && IsEarly(*stored)) return ParseEarly(value.text, *stored);
    if (stored && Within(near_range_, *stored)) return this->Push(static_cast<T>(*stored));
    int64_t ticks = 0;
    Fault fault = ReadTicks(value.text, ticks);
    // Digits such as 20240113120000 spell a time of our age sooner than ticks of a far year.
    if (stored && Within(range_, *stored) && (fault || !Within(near_range_, ticks))) {
      return this->Push(static_cast<T>(*stored));
    }
    return fault ? std::move(fault) : this->Push(static_cast<T>(ticks));
  }

 private:
  // Whether, as ticks, the number would land so near 1970 that it may well count something else.
  bool IsEarly(int64_t number) const {
    constexpr int64_t kSeconds = 320'000'000;  // A tenth of the Unix time of 2071.
    return Range{-kSeconds, kSeconds}.Holds(number / ticks_per_second_) && range_.Holds(number);
  }

  // Such a number is Unix time in a coarser unit, if that makes it a time from 1973 to 2286.
  Fault ParseEarly(std::string_view text, int64_t number) {
    const auto doubt = [&](std::string_view hint) {
      return Fault::Of(text, fmt::format("would be a time near 1970 in {}", type_.name),
                       std::string(hint));
    };
    for (int digits = 0; digits < type_.scale; digits += 3) {
      const int64_t seconds = std::abs(number / static_cast<int64_t>(kPowersOfTen[digits]));
      if (seconds < 100'000'000 || seconds >= 10'000'000'000) continue;
      // Tenths of the unit are too near to tell apart.
      if (type_.scale - digits == 1)
        return doubt("write it in quotes, to have it read as Unix time");
      int64_t ticks = 0;
      const bool fits = !__builtin_mul_overflow(
          number, static_cast<int64_t>(kPowersOfTen[type_.scale - digits]), &ticks);
      return fits && Within(range_, ticks) ? this->Push(static_cast<T>(ticks))
                                           : OutsideRange(text, type_, spelling_);
    }
    int64_t spelled = 0;
    if ((text.size() == 8 || text.size() == 14) && !ReadTicks(text, spelled) &&
        Within(near_range_, spelled)) {
      return doubt(
          fmt::format("if it is a date, pass --date-format {}; for seconds, --date-format %s",
                      text.size() == 8 ? "%Y%m%d" : "%Y%m%d%H%M%S"));
    }
    return this->Push(static_cast<T>(number));
  }

  Fault ReadTicks(std::string_view text, int64_t& ticks) {
    Moment moment;
    if (Fault fault = reader_.Read(text, type_.name, moment)) return fault;
    const int64_t tick = 1'000'000'000 / ticks_per_second_;
    if (Fault fault = FitFraction(moment.nanoseconds, text, type_, spelling_)) return fault;
    const int64_t day = FloorDivide(moment.seconds, kSecondsPerDay);
    const int64_t seconds =
        moment.offset ? moment.seconds - *moment.offset
                      : zone_.ToUnixTime(static_cast<int>(day),
                                         static_cast<int>(moment.seconds - day * kSecondsPerDay));
    if (ToTicks(seconds, moment.nanoseconds / tick, ticks) && Within(range_, ticks)) return {};
    return OutsideRange(text, type_, spelling_);
  }

  // The years of a DateTime64 begin and end by the clocks of its zone.
  bool Within(const Range& range, int64_t ticks) const {
    if (sizeof(T) == 4) return range.Holds(ticks);
    const int64_t seconds = FloorDivide(ticks, ticks_per_second_);
    const int64_t first = FloorDivide(range.first, ticks_per_second_);
    const int64_t last = FloorDivide(range.last, ticks_per_second_);
    if (seconds < first - kSecondsPerDay || seconds - kSecondsPerDay > last) return false;
    // Where 64 bits end before the years do, every tick counts.
    const bool at_start = seconds < first + kSecondsPerDay && range.first != INT64_MIN;
    const bool at_end = seconds > last - kSecondsPerDay && range.last != INT64_MAX;
    return !(at_start || at_end) || Range{first, last}.Holds(zone_.ToLocalTime(seconds));
  }

  template <typename Ticks>
  bool ToTicks(int64_t seconds, int64_t fraction, Ticks& ticks) const {
    return !__builtin_mul_overflow(seconds, ticks_per_second_, &ticks) &&
           !__builtin_add_overflow(ticks, fraction, &ticks);
  }

  // 2024-01-02 03:04:05, with a T or a space, perhaps a fraction, and perhaps Z or +01:00.
  bool ReadIso(std::string_view text, T& ticks) {
    int day = 0;
    int second = 0;
    if (text.size() < 19 || !ReadIsoDate(&text.front(), day) ||
        (text[10] != ' ' && text[10] != 'T') || !ReadIsoTime(text.data() + 11, second) ||
        day == kFirstDay || day == kLastDay) {
      return false;
    }
    text.remove_prefix(19);
    const std::optional<int> offset = TakeOffset(text);
    uint64_t fraction = 0;
    if (!text.empty()) {
      const size_t digits = text.size() - 1;
      const auto scale = static_cast<size_t>(type_.scale);
      if (text[0] != '.' || digits > scale || !ParseDigits(text.data() + 1, digits, fraction)) {
        return false;
      }
      fraction *= kPowersOfTen[scale - digits];
    }
    return ToTicks(offset ? day * kSecondsPerDay + second - *offset : zone_.ToUnixTime(day, second),
                   static_cast<int64_t>(fraction), ticks);
  }

  static std::optional<int> TakeOffset(std::string_view& text) {
    if (text.ends_with('Z')) {
      text.remove_suffix(1);
      return 0;
    }
    if (text.size() < 6) return std::nullopt;
    const char* tail = text.data() + text.size() - 6;
    uint64_t hours = 0;
    uint64_t minutes = 0;
    if ((tail[0] != '+' && tail[0] != '-') || tail[3] != ':' || !ParseDigits(tail + 1, 2, hours) ||
        !ParseDigits(tail + 4, 2, minutes) || hours > 23 || minutes > 59) {
      return std::nullopt;
    }
    text.remove_suffix(6);
    return (tail[0] == '-' ? -60 : 60) * static_cast<int>(hours * 60 + minutes);
  }

  Type type_;
  Spelling spelling_;
  DateReader reader_;
  Zone zone_;
  int64_t ticks_per_second_;
  Range range_;
  Range near_range_;  // Without the far years.
};

// [-]HHH:MM:SS[.fraction]
template <typename T>
class TimeColumn final : public FixedColumn<T> {
 public:
  TimeColumn(const Type& type, Spelling spelling)
      : FixedColumn<T>(type.name, Column::Nature::kNumber),
        type_(type),
        spelling_(std::move(spelling)),
        most_hours_(StoredRange(type, false).last / kPowersOfTen[type.scale] / 3600) {}

  Fault Parse(Value value) override {
    const bool negative = value.text.starts_with('-');
    const std::string_view text = value.text.substr(negative ? 1 : 0);
    const std::string_view clock = text.substr(0, text.find('.'));
    const size_t size = clock.size();
    int64_t nanoseconds = 0;
    if (size < 7 || clock[size - 6] != ':' || clock[size - 3] != ':' ||
        (size + 1 < text.size() && !ReadNanoseconds(text.substr(size + 1), nanoseconds))) {
      return Fault::NotA(value.text, type_.name);
    }
    const uint64_t hours = ParseUnsigned(clock.substr(0, size - 6)).value_or(UINT64_MAX);
    const uint64_t minutes = ParseUnsigned(clock.substr(size - 5, 2)).value_or(60);
    const uint64_t seconds = ParseUnsigned(clock.substr(size - 2)).value_or(60);
    if (hours > most_hours_ || minutes > 59 || seconds > 59)
      return Fault::NotA(value.text, type_.name);
    const uint64_t tick = kPowersOfTen[9 - type_.scale];
    if (Fault fault = FitFraction(nanoseconds, value.text, type_, spelling_)) return fault;
    const auto ticks = static_cast<T>(
        (hours * 3600 + minutes * 60 + seconds) * kPowersOfTen[type_.scale] + nanoseconds / tick);
    if (ticks / kPowersOfTen[type_.scale] / 3600 > most_hours_)
      return OutsideRange(value.text, type_, spelling_);
    return this->Push(negative ? -ticks : ticks);
  }

 private:
  Type type_;
  Spelling spelling_;
  uint64_t most_hours_;
};

}  // namespace

std::unique_ptr<Column> NewDateColumn(const Type& type, const Spelling& spelling) {
  switch (type.kind) {
    case Kind::kDate:
      return std::make_unique<DateColumn<uint16_t>>(type, spelling);
    case Kind::kDate32:
      return std::make_unique<DateColumn<int32_t>>(type, spelling);
    case Kind::kDateTime:
      return std::make_unique<DateTimeColumn<uint32_t>>(type, spelling);
    case Kind::kDateTime64:
      return std::make_unique<DateTimeColumn<int64_t>>(type, spelling);
    case Kind::kTime:
      return std::make_unique<TimeColumn<int32_t>>(type, spelling);
    default:
      return std::make_unique<TimeColumn<int64_t>>(type, spelling);
  }
}

}  // namespace partload::types
