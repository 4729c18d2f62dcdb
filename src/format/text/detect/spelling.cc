#include <algorithm>
#include <set>

#include "base/text.h"
#include "format/text/detect/steps.h"
#include "types/date.h"
#include "types/literal.h"
#include "types/number.h"

namespace partload::format {
namespace {

// What the values of number and date columns prove.
class SpellingEvidence {
 public:
  explicit SpellingEvidence(const TextHead& head) : head_(head), roles_(head.names.size()) {}

  // The index of the column of that name, if its values can prove anything.
  std::optional<size_t> Find(std::string_view name) {
    using types::Kind;
    const std::optional<size_t> column = head_.matcher.Find(name);
    if (!column) return std::nullopt;
    if (roles_[*column] == Role::kUnseen) {
      const ColumnDef& definition = head_.target.columns[*column];
      const auto copy = head_.target.options.copies.find(definition.name);
      Kind kind = types::ParseType(definition.type).bare().kind;
      if (kind == Kind::kString && copy != head_.target.options.copies.end())
        kind = types::ParseType(copy->second.type).bare().kind;
      const bool number = kind == Kind::kInt || kind == Kind::kUInt || kind == Kind::kFloat ||
                          kind == Kind::kDecimal;
      const bool date = kind == Kind::kDate || kind == Kind::kDate32 || kind == Kind::kDateTime ||
                        kind == Kind::kDateTime64;
      roles_[*column] = number ? Role::kNumber : date ? Role::kDate : Role::kOther;
    }
    return roles_[*column] == Role::kOther ? std::nullopt : column;
  }

  void Add(size_t column, std::string_view text) {
    const auto is_mark = [](char c) { return c == '.' || c == ','; };
    if (roles_[column] == Role::kDate) {
      text = types::TrimBlanks(text);
      if (text.substr(0, 3).find_first_of("/.- ") == std::string_view::npos) return;
      const char order = types::DateOrderOf(text);
      (order == 'd' ? day_first_ : order == 'm' ? month_first_ : open_dates_) = true;
    } else if (std::any_of(text.begin(), text.end(), is_mark)) {
      const types::MarkEvidence marks = types::MarksOf(types::TrimBlanks(text));
      ++(marks.decimal == '.' ? points_ : marks.decimal == ',' ? commas_ : open_numbers_);
      grouping_ |= marks.grouping;
      if (marks.decimal == ',') with_commas_.insert(column);
      if (marks.decimal == 0 && Contains(text, ".")) with_open_points_.insert(column);
    }
  }

  // Whether it has met a value that it cannot settle yet.
  bool open() const {
    return (open_dates_ && !day_first_ && !month_first_) ||
           (open_numbers_ > 0 && points_ + commas_ == 0);
  }

  void Apply(TextFormat& format) const {
    // A stray value must not decide how the others are read.
    format.decimal = points_ > 4 * commas_ ? '.' : commas_ > 4 * points_ ? ',' : '\0';
    // 1,234 among decimal points is a thousand. So is 1.234 among decimal commas, except in the
    // same column, where it may well be a slip.
    const bool one_mark = points_ == 0 || commas_ == 0;
    const bool points_apart =
        !with_open_points_.empty() &&
        std::ranges::none_of(with_open_points_, [&](size_t i) { return with_commas_.contains(i); });
    format.grouping =
        one_mark && (grouping_ || (format.decimal == '.' && format.delimiter == ",") ||
                     (format.decimal == ',' && points_apart));
    format.integer_grouping = one_mark && format.decimal != 0;
    // Semicolons are the delimiter where commas are the decimal mark.
    const bool either = commas_ > 0 || (format.delimiter == ";" && with_open_points_.empty());
    format.unknown_mark = either ? types::UnknownMark::kOnlyClear : types::UnknownMark::kPoint;
    format.date_order = day_first_ == month_first_ ? '\0' : day_first_ ? 'd' : 'm';
  }

 private:
  enum class Role { kUnseen, kNumber, kDate, kOther };

  const TextHead& head_;
  std::vector<Role> roles_;
  size_t points_ = 0;
  size_t commas_ = 0;
  size_t open_numbers_ = 0;
  std::set<size_t> with_commas_;       // Columns.
  std::set<size_t> with_open_points_;  // Columns with numbers such as 1.234.
  bool grouping_ = false;
  bool day_first_ = false;
  bool month_first_ = false;
  bool open_dates_ = false;
};

void AddDelimitedRows(const TextSample& sample, SpellingEvidence& evidence) {
  const std::vector<std::string>& names = sample.format().columns;
  for (size_t i = 0; i < names.size(); ++i) {
    const std::optional<size_t> column = evidence.Find(names[i]);
    for (size_t row = 0; column && row < sample.rows(); ++row) {
      if (sample.fields().width(row) == names.size()) evidence.Add(*column, sample.Text(row, i));
    }
  }
}

void AddJsonRows(const TextSample& sample, SpellingEvidence& evidence) {
  for (size_t row = 0; row < sample.rows(); ++row) {
    const std::string_view text = sample.fields().Row(row);
    const size_t start = text.find('{');
    if (start == std::string_view::npos) continue;
    for (types::Elements members(text.substr(start)); members.Next();) {
      if (members.value().form != types::Value::Form::kString) continue;
      const std::optional<size_t> column = evidence.Find(members.key().text);
      if (column) evidence.Add(*column, members.value().text);
    }
  }
}

}  // namespace

void DetectSpelling(const TextHead& head, TextFormat& format) {
  for (const size_t bytes : {kSampleBytes, head.text.size()}) {
    SpellingEvidence evidence(head);
    (format.json() ? AddJsonRows : AddDelimitedRows)(TextSample(head.text, format, bytes),
                                                     evidence);
    evidence.Apply(format);
    const bool commas_ahead = !format.json() && format.delimiter != "," && format.decimal == 0 &&
                              Contains(head.text, ",");
    const bool points_ahead = format.delimiter == ";" && format.decimal != '.' &&
                              !format.grouping && Contains(head.text, ".");
    if (!evidence.open() && !commas_ahead && !points_ahead) break;
  }
  if (!head.target.options.date_format.empty()) format.date_order = 0;
  if (head.given.decimal == 0) return;
  format.decimal = head.given.decimal;
  format.grouping = true;
}

}  // namespace partload::format
