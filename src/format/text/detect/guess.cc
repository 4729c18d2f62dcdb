// Columns for an input that has no table yet.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "format/text/detect/steps.h"
#include "types/date_scanner.h"
#include "types/number.h"

namespace partload::format {
namespace {

constexpr const char* kGuessedNumber = "Nullable(Float64)";
constexpr const char* kGuessedDate = "Nullable(DateTime64(9))";
constexpr const char* kGuessedBool = "Nullable(Bool)";
constexpr const char* kGuessedText = "Nullable(String)";

// Empty for no value.
std::string_view RoughType(std::string_view text, const ReadOptions& options) {
  static const types::Type number_type = types::ParseType("Float64");
  text = types::TrimBlanks(text);
  if (text.empty() || text == "\\N" || types::IsNullWord(text) ||
      std::ranges::count(options.nulls, text) > 0) {
    return "";
  }
  const bool address = std::ranges::count(text, '.') == 3 && text.find(',') == text.npos;
  for (const char mark : {'.', ','}) {
    types::Number number;
    const types::Spelling spelling{.decimal = mark, .grouping = true};
    if (!address && !types::ReadNumber(text, spelling, number_type, number)) return kGuessedNumber;
  }
  if (types::DateFields fields; types::ScanCommonDate(text, fields)) return kGuessedDate;
  return text == "true" || text == "false" ? kGuessedBool : kGuessedText;
}

class ColumnGuesser {
 public:
  ColumnGuesser(const TextHead& head, const TextFormat& format)
      : head_(head),
        options_(head.target.options),
        sample_(head.text, format, head.text.size()),
        width_(sample_.UsualWidth().fields) {}

  Target Guess() {
    Target target = head_.target;
    if (width_ == 0) return target;
    while (IsTitle(first_)) ++first_;
    const std::vector<std::string> top = sample_.Texts(first_);
    const std::vector<std::string> declared = DeclaredTypes();
    std::vector<std::string> types = declared;
    for (size_t i = types.size(); i < width_; ++i) types.push_back(TypeBelowTop(i));
    const bool header = head_.given.header.value_or(!declared.empty() || IsHeader(top, types));
    target.options.header = header ? "yes" : "no";
    target.options.delimiter = sample_.format().delimiter;

    std::vector<std::string> names = options_.columns;
    if (names.empty() && header) names = top;
    for (size_t i = 0; options_.columns.empty() && !header && i < width_; ++i)
      names.push_back(fmt::format("c{}", i + 1));
    for (size_t i = 0; i < names.size(); ++i) {
      const std::string name(types::TrimBlanks(names[i]));
      if (name.empty() || name == "-" ||
          std::ranges::count(target.columns, name, &ColumnDef::name) > 0) {
        continue;
      }
      target.columns.push_back({name, i < types.size() ? types[i] : kGuessedText});
    }
    return target;
  }

 private:
  bool IsTitle(size_t row) const {
    if (row + 1 >= sample_.rows()) return false;
    const size_t filled = sample_.FilledFields(row);
    if (filled != 1 || options_.skip_lines >= 0) return filled == 0;
    return width_ > 2 || sample_.fields().width(row) < width_;
  }

  // Those of CSVWithNamesAndTypes.
  std::vector<std::string> DeclaredTypes() const {
    if (first_ + 1 >= sample_.rows() || head_.given.header == false) return {};
    std::vector<std::string> types = sample_.Texts(first_ + 1);
    if (types.size() != width_ || !std::ranges::all_of(types, types::LooksLikeType)) return {};
    return types;
  }

  std::string TypeBelowTop(size_t column) const {
    std::string_view common;
    for (size_t row = first_ + 1; row < sample_.rows() && common != kGuessedText; ++row) {
      if (sample_.fields().width(row) != width_) continue;
      const std::string_view type = RoughType(sample_.Text(row, column), options_);
      if (!type.empty()) common = common.empty() || common == type ? type : kGuessedText;
    }
    return common.empty() ? kGuessedText : std::string(common);
  }

  // A word above numbers or dates proves a header. Where all is text, a row of distinct names that
  // never come again is taken for one.
  bool IsHeader(const std::vector<std::string>& top, const std::vector<std::string>& types) const {
    bool has_data = false;
    bool repeats = false;
    std::set<std::string> seen;
    for (size_t i = 0; i < std::min(top.size(), width_); ++i) {
      const std::string_view type = RoughType(top[i], options_);
      if (type == kGuessedText && types[i] != kGuessedText) return true;
      has_data |= !type.empty() && type != kGuessedText;
      if (type.empty()) continue;
      repeats |= !seen.insert(top[i]).second;
      for (size_t row = first_ + 1; row < sample_.rows() && !repeats; ++row)
        repeats = sample_.fields().width(row) == width_ && sample_.Text(row, i) == top[i];
    }
    if (options_.columns.empty()) return !has_data && !repeats;
    return !has_data && std::ranges::any_of(top, [&](const std::string& text) {
      return std::ranges::count(options_.columns, text) > 0;
    });
  }

  const TextHead& head_;
  const ReadOptions& options_;
  const TextSample sample_;
  const size_t width_;
  size_t first_ = 0;  // The header, or the first row of data.
};

}  // namespace

Target GuessTarget(const TextHead& head, const TextFormat& format) {
  return ColumnGuesser(head, format).Guess();
}

}  // namespace partload::format
