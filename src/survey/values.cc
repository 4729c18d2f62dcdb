#include "survey/values.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include "base/error.h"
#include "base/quote.h"
#include "base/text.h"
#include "types/date_scanner.h"
#include "types/digits.h"
#include "types/literal.h"
#include "types/number.h"
#include "types/range.h"

namespace partload::survey {
namespace {

using Form = types::Value::Form;

constexpr size_t kMostDistinct = 10'000;  // As ClickHouse advises.
constexpr size_t kMostTupleElements = 64;
constexpr int kDeepestType = 8;

bool IsUuid(std::string_view text) {
  if (text.size() != 36) return false;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool dash = i == 8 || i == 13 || i == 18 || i == 23;
    if (dash ? text[i] != '-' : std::isxdigit(static_cast<unsigned char>(text[i])) == 0)
      return false;
  }
  return true;
}

size_t LeadingDigits(std::string_view text) {
  return std::ranges::find_if_not(text, types::IsDigit) - text.begin();
}

// Whether the nearest Float64, written with as many digits, gives these digits again.
bool SurvivesAsFloat(const types::Number& number) {
  const std::string plain = fmt::format("0{}e{}", number.digits, number.exponent);
  double value = 0;
  if (std::from_chars(plain.data(), plain.data() + plain.size(), value).ec != std::errc())
    return false;
  if (number.digits.size() <= 15) return true;
  if (number.digits.size() > 19) return false;
  const auto spells_it = [&](std::string written) {
    written.resize(std::min(written.size(), written.find('e')));
    std::erase(written, '.');
    written.erase(0, written.find_first_not_of('0'));
    return written.substr(0, written.find_last_not_of('0') + 1) == number.digits;
  };
  return spells_it(fmt::format("{}", value)) ||
         spells_it(fmt::format("{:.{}e}", value, number.digits.size() - 1));
}

}  // namespace

void Variety::Add(std::string_view text) {
  ++strings_;
  if (!many_) AddHash(std::hash<std::string_view>()(text));
}

void Variety::AddHash(uint64_t hash) {
  if (!many_) hashes_.insert(hash);
  many_ |= hashes_.size() > kMostDistinct;
  if (many_) hashes_ = std::unordered_set<uint64_t>();
}

void Variety::Merge(const Variety& other) {
  strings_ += other.strings_;
  many_ |= other.many_;
  for (const uint64_t hash : other.hashes_) AddHash(hash);
}

bool Variety::IsLow() const {
  constexpr uint64_t kLeastStrings = 100;  // Fewer say little about the next file.
  constexpr uint64_t kLeastRepeats = 10;
  return !many_ && strings_ >= kLeastStrings && strings_ >= kLeastRepeats * hashes_.size();
}

void Numbers::AddScale(int64_t scale) {
  least_scale_ = std::min(least_scale_, scale);
  most_scale_ = std::max(most_scale_, scale);
}

bool Numbers::Add(std::string_view text, const types::Spelling& spelling) {
  const bool negative = text.starts_with('-');
  const std::string_view digits = text.substr(negative ? 1 : 0);
  const size_t whole = LeadingDigits(digits);
  if (whole > 1 && digits[0] == '0') return false;
  const std::string_view fraction = digits.substr(std::min(whole + 1, digits.size()));
  const bool plain = whole == digits.size() || (digits[whole] == spelling.decimal &&
                                                LeadingDigits(fraction) == fraction.size());
  if (whole == 0 || !plain || digits.size() > 15) return AddUnusual(text, spelling);
  negative_ |= negative;
  whole_digits_ = std::max(whole_digits_, static_cast<int64_t>(whole));
  AddScale(std::ssize(fraction));
  return true;
}

bool Numbers::AddUnusual(std::string_view text, const types::Spelling& spelling) {
  static const types::Type decimal = types::ParseType("Decimal(76, 0)");
  static const types::Type int64 = types::ParseType("Int64");
  static const types::Type uint64 = types::ParseType("UInt64");
  const std::string word = Lower(text.substr(text.starts_with('-') ? 1 : 0, 9));
  if (word == "inf" || word == "infinity" || word == "nan") {
    not_finite_ = true;
    return true;
  }
  types::Number number;
  if (types::ReadNumber(text, spelling, decimal, number)) return false;
  const size_t mark = text.find_last_of(".,");
  const bool alone = mark != text.npos && std::ranges::count(text, text[mark]) == 1;
  const bool pointed = alone && (spelling.decimal == 0 || text[mark] == spelling.decimal);
  // Telephone numbers and addresses can pass for integers with a sign or with thousands.
  const bool grouped = mark == text.npos || (spelling.grouping && text[mark] != spelling.decimal);
  if (!pointed && (text.starts_with('+') || Contains(text, " ") || !grouped)) return false;
  const bool scientific = text.find_first_of("eE") != text.npos;
  scientific_ |= scientific;
  negative_ |= number.negative;
  whole_digits_ = std::max(whole_digits_, std::ssize(number.digits) + number.exponent);
  const auto written = static_cast<int64_t>(pointed ? LeadingDigits(text.substr(mark + 1)) : 0);
  AddScale(scientific ? std::max<int64_t>(0, -number.exponent) : written);
  beyond_float_ = beyond_float_ || !SurvivesAsFloat(number);
  if (types::Wide wide; !pointed && !scientific) {
    beyond_int64_ |= static_cast<bool>(types::ToScaledInteger(number, int64, text, wide));
    beyond_uint64_ |= static_cast<bool>(types::ToScaledInteger(number, uint64, text, wide));
  }
  return true;
}

void Numbers::Merge(const Numbers& other) {
  whole_digits_ = std::max(whole_digits_, other.whole_digits_);
  least_scale_ = std::min(least_scale_, other.least_scale_);
  most_scale_ = std::max(most_scale_, other.most_scale_);
  negative_ |= other.negative_;
  beyond_int64_ |= other.beyond_int64_;
  beyond_uint64_ |= other.beyond_uint64_;
  scientific_ |= other.scientific_;
  not_finite_ |= other.not_finite_;
  beyond_float_ |= other.beyond_float_;
}

std::string Numbers::Type() const {
  constexpr int64_t kSpareDigits = 3;  // For the next file's larger numbers.
  constexpr int64_t kMoneyScale = 4;
  if (not_finite_) return beyond_float_ ? "" : "Float64";
  if (most_scale_ == 0 && !scientific_) {
    if (!beyond_int64_) return "Int64";
    if (!beyond_uint64_ && !negative_) return "UInt64";
    return whole_digits_ <= 38 ? "Int128" : "";
  }
  // Amounts have few digits behind the point, or always as many. Measurements have any number.
  const bool amount =
      most_scale_ <= kMoneyScale || (least_scale_ == most_scale_ && most_scale_ < 13);
  if ((scientific_ || !amount) && !beyond_float_) return "Float64";
  const int64_t scale = std::max<int64_t>(most_scale_, 2);
  for (const int precision : {18, 38, 76}) {
    if (std::max<int64_t>(whole_digits_, 1) + kSpareDigits + scale <= precision)
      return fmt::format("Decimal({}, {})", precision, scale);
  }
  return "";
}

bool Moments::Add(std::string_view text, const Writing& writing) {
  constexpr int64_t kFirst = types::DayNumber(types::kFirstYear, 1, 2) * types::kSecondsPerDay;
  constexpr int64_t kLast = types::DayNumber(types::kLastYear, 12, 31) * types::kSecondsPerDay;
  types::Moment moment;
  if (writing.dates.Read(text, "Date", moment)) {
    types::DateFields fields;
    ambiguous_ |= writing.spelling.date_order == 0 && types::ScanCommonDate(text, fields) &&
                  fields.year_last && fields.day <= 12 && fields.month <= 12;
    return false;
  }
  const bool timed = moment.seconds % types::kSecondsPerDay != 0 || moment.nanoseconds != 0 ||
                     moment.offset || text.find(':') != text.npos;
  // At the ends of the range, a time zone could push a time over the edge.
  const int64_t margin = timed ? 0 : types::kSecondsPerDay;
  if (moment.seconds < kFirst - margin || moment.seconds >= kLast + margin) return false;
  first_ = std::min(first_, moment.seconds);
  last_ = std::max(last_, moment.seconds);
  timed_ |= timed;
  zoneless_ |= !moment.offset;
  while (scale_ < 9 && moment.nanoseconds % types::kPowersOfTen[9 - scale_] != 0) scale_ += 3;
  return true;
}

void Moments::Merge(const Moments& other) {
  first_ = std::min(first_, other.first_);
  last_ = std::max(last_, other.last_);
  scale_ = std::max(scale_, other.scale_);
  timed_ |= other.timed_;
  zoneless_ |= other.zoneless_;
  ambiguous_ |= other.ambiguous_;
}

std::string Moments::Type() const {
  const auto before = [&](int year) {
    return last_ < types::DayNumber(year, 1, 1) * types::kSecondsPerDay;
  };
  if (!timed_) return first_ >= 0 && before(2149) ? "Date" : "Date32";
  if (scale_ == 9 && !before(2262)) return "";
  if (scale_ == 0 && first_ >= types::kSecondsPerDay && before(2106))
    return zoneless_ ? "DateTime" : "DateTime('UTC')";
  return fmt::format("DateTime64({}{})", scale_, zoneless_ ? "" : ", 'UTC'");
}

void Values::Add(types::Value value, const Writing& writing, int depth) {
  ++count_;
  if (value.form == Form::kNull) {
    ++nulls_;
    return;
  }
  if (value.form != Form::kNested) variety_.Add(value.text);
  // In CSV a list is a field like any other.
  const bool list =
      !writing.json && depth == 0 && value.text.starts_with('[') && value.text.ends_with(']');
  if (value.form != Form::kNested && !list) return AddScalar(value, writing, depth);
  if (others_ > 0 || depth > kDeepestType || !AddElements(value.text, writing, depth)) ++others_;
}

void Values::AddScalar(types::Value value, const Writing& writing, int depth) {
  const std::string_view text = types::TrimBlanks(value.text);
  if (text.empty()) {
    ++(value.form == Form::kString ? empty_strings_ : empty_fields_);
    return;
  }
  const bool token = value.form == Form::kToken;
  if (others_ > 0 && !token) return;
  // JSON tells "12" from 12. Some writers of CSV put every field in quotes.
  const bool bare = token || (!writing.json && depth == 0);
  const std::string& date_format = writing.spelling.date_format;
  const bool digits = LeadingDigits(text) == text.size();
  // The digits of a date are told from a number only by a format that the user gave.
  const bool dated = digits && !date_format.empty() && date_format != "%s" &&
                     (text.size() == 8 || text.size() == 14);
  const bool unix_time =
      text.find_first_not_of("0123456789.") == text.npos && std::ranges::count(text, '.') < 2;
  static const types::Spelling pointed;
  if (dated && moments_.Add(text, writing)) {
    ++moment_count_;
    return;
  }
  if (!token && types::IsNullWord(text)) {
    ++null_words_;
  } else if (bare && moment_count_ == 0 && numbers_.Add(text, token ? pointed : writing.spelling)) {
    ++number_count_;
  } else if (bare && (EqualsIgnoringCase(text, "true") || EqualsIgnoringCase(text, "false"))) {
    ++booleans_;
  } else if (!token && IsUuid(text)) {
    ++uuids_;
  } else if (!token && !unix_time && moments_.Add(text, writing)) {
    ++moment_count_;
  } else if (!moments_.ambiguous()) {
    ++others_;
    stray_words_ |= token && !writing.json;
  }
}

bool Values::AddElements(std::string_view text, const Writing& writing, int depth) {
  const bool object = text[0] == '{';
  if (!object && text[0] != '[') return false;
  ++(object ? objects_ : arrays_);
  if (!object) elements_.resize(1);
  types::Elements elements(text);
  for (size_t i = 0; elements.Next(); ++i) {
    Values& inner = object ? Member(elements.key().text, i) : elements_[0];
    inner.Add(elements.value(), writing, depth + 1);
    if (!many_keys_ && keys_.size() > kMostTupleElements) GiveUpKeys();
  }
  return !elements.TakeFault();
}

Values& Values::Member(std::string_view key, size_t likely) {
  if (many_keys_) return members_[0];
  if (likely < keys_.size() && keys_[likely] == key) return members_[likely];
  if (const auto found = index_of_key_.find(key); found != index_of_key_.end())
    return members_[found->second];
  index_of_key_.emplace(key, keys_.size());
  keys_.emplace_back(key);
  return members_.emplace_back();
}

void Values::GiveUpKeys() {
  Values all;
  for (const Values& member : members_) all.Merge(member);
  members_ = {std::move(all)};
  keys_.clear();
  index_of_key_.clear();
  many_keys_ = true;
}

void Values::Merge(const Values& other) {
  for (const auto counter :
       {&Values::count_, &Values::nulls_, &Values::empty_fields_, &Values::empty_strings_,
        &Values::null_words_, &Values::arrays_, &Values::objects_, &Values::number_count_,
        &Values::moment_count_, &Values::booleans_, &Values::uuids_, &Values::others_}) {
    this->*counter += other.*counter;
  }
  stray_words_ |= other.stray_words_;
  numbers_.Merge(other.numbers_);
  moments_.Merge(other.moments_);
  variety_.Merge(other.variety_);
  if (!other.elements_.empty()) {
    elements_.resize(1);
    elements_[0].Merge(other.elements_[0]);
  }
  if (other.many_keys_ && !many_keys_) GiveUpKeys();
  for (size_t i = 0; i < other.members_.size(); ++i) {
    Member(other.many_keys_ ? "" : other.keys_[i], i).Merge(other.members_[i]);
    if (!many_keys_ && keys_.size() > kMostTupleElements) GiveUpKeys();
  }
}

bool Values::HasStrayWords() const {
  return stray_words_ || std::ranges::any_of(elements_, &Values::HasStrayWords) ||
         std::ranges::any_of(members_, &Values::HasStrayWords);
}

// Empty unless the values are all arrays, or all objects.
std::string Values::NestedType() const {
  const uint64_t filled = count_ - nulls_ - empty_fields_;
  if (filled == 0 || others_ > 0 || HasStrayWords()) return "";
  if (arrays_ == filled) return "Array(" + elements_[0].InnerType(elements_[0].count_) + ")";
  if (objects_ != filled || members_.empty()) return "";
  if (many_keys_) return "Map(String, " + members_[0].InnerType(members_[0].count_) + ")";
  std::vector<std::string> elements;
  for (size_t i = 0; i < keys_.size(); ++i) {
    // ClickHouse takes neither for the name of an element.
    if (keys_[i].empty() || keys_[i] == "null") return "";
    elements.push_back(SqlName(keys_[i]) + " " + members_[i].InnerType(objects_));
  }
  return "Tuple(" + Join(elements, ", ") + ")";
}

// Empty for text.
std::string Values::ScalarType() const {
  const uint64_t filled = count_ - nulls_ - empty_fields_ - empty_strings_ - null_words_;
  if (filled == 0 || others_ > 0) return "";
  if (number_count_ == filled) return numbers_.Type();
  if (moment_count_ == filled) return moments_.Type();
  if (booleans_ == filled) return "Bool";
  return uuids_ == filled && null_words_ == 0 ? "UUID" : "";
}

std::string Values::InnerType(uint64_t places) const {
  if (std::string nested = NestedType(); !nested.empty()) return nested;
  bool nullable = nulls_ > 0 || count_ < places;
  std::string type = ScalarType();
  if (type.empty()) {
    type = "String";
    // A writer that has both ,, and ,"", means NULL by the first, as PostgreSQL does.
    nullable |= empty_fields_ > 0 && empty_strings_ > 0;
  } else {
    nullable |= empty_fields_ + empty_strings_ + null_words_ > 0;
  }
  return nullable ? "Nullable(" + type + ")" : type;
}

std::string Values::Type(uint64_t places) const {
  const std::string type = InnerType(places);
  const bool text = type == "String" || type == "Nullable(String)";
  // A column with nothing in it says nothing about what will be.
  const bool has_text = count_ > nulls_ + empty_fields_ + empty_strings_;
  return text && has_text && arrays_ + objects_ == 0 && variety_.IsLow()
             ? "LowCardinality(" + type + ")"
             : type;
}

}  // namespace partload::survey
