#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/text.h"
#include "base/utf8.h"
#include "format/text/detect/steps.h"
#include "format/text/encoding.h"
#include "format/text/parse/row_parser.h"
#include "types/digits.h"

namespace partload::format {
namespace {

class ColumnDetector {
  using Names = std::vector<std::string>;

 public:
  ColumnDetector(const TextHead& head, TextFormat& format)
      : head_(head),
        options_(head.target.options),
        format_(format),
        sample_(head.text, format, kSampleBytes),
        fields_(sample_.fields()) {}

  size_t Detect() {
    while (first_ < sample_.rows() && sample_.FilledFields(first_) == 0) ++first_;
    format_.columns = ListedColumns();
    const std::optional<size_t> header = FindHeader();
    size_t data = 0;
    if (header) {
      data = *header + (IsTypesLine(*header + 1) || IsUnderline(*header + 1) ? 2 : 1);
      const std::string_view title = head_.text.substr(0, fields_.Start(*header));
      format_.title_lines += std::count(title.begin(), title.end(), format_.newline);
      format_.header = head_.text.substr(title.size(), fields_.Start(data) - title.size());
      if (options_.columns.empty()) format_.columns = NamedColumns(*header);
    }
    FitWidth(data, header.has_value());
    for (const std::string& name : ColumnsInOrder(head_.target, head_.constants)) {
      if (std::count(format_.columns.begin(), format_.columns.end(), name) == 0)
        format_.absent.push_back(name);
    }
    if (header) {
      SkipIndex(data);
      format_.header_fits = head_.TryAsData(sample_.Texts(*header), format_.columns).refused == 0;
    }
    return fields_.Start(data);
  }

 private:
  const ColumnDef* Find(std::string_view name) const {
    const std::optional<size_t> index = head_.matcher.Find(name);
    return index ? &head_.target.columns[*index] : nullptr;
  }

  // Those of --columns, or the table's.
  Names ListedColumns() const {
    if (options_.columns.empty()) return ColumnsInOrder(head_.target, head_.constants);
    Names names;
    for (const std::string& name : options_.columns) {
      const ColumnDef* column = Find(name);
      const bool known = column != nullptr && column->insertable();
      if (!known && name != "-" && !options_.skip_unknown_columns) {
        throw Error(ErrorKind::kUsage,
                    "--columns: " + UnknownColumn(name, head_.target.columns).reason(),
                    "write - for a column to skip");
      }
      names.push_back(known ? column->name : "-");
    }
    return names;
  }

  // "id" for Hive's "orders.id", if that names a column and the whole does not. Else empty.
  std::string_view Unqualified(std::string_view text) const {
    const size_t dot = text.rfind('.');
    const auto in_name = [](unsigned char c) {
      return std::isalnum(c) != 0 || c == '_' || c == '.';
    };
    text = types::TrimBlanks(text);
    if (dot == std::string_view::npos || !std::ranges::all_of(text, in_name) ||
        Find(text) != nullptr || FindTuple(text) != nullptr) {
      return "";
    }
    text.remove_prefix(text.rfind('.') + 1);
    return Find(text) == nullptr ? "" : text;
  }

  // Without the marks of [id], `t`.`id` and #id, if each of several fields then names a column.
  Names Unmarked(Names texts) const {
    if (texts.size() < 2 || head_.CountNames(texts) == texts.size()) return texts;
    Names bare = texts;
    bare[0].erase(0, bare[0].starts_with('#') ? 1 : 0);
    for (std::string& text : bare) {
      std::erase_if(text, [](char c) { return c == '[' || c == ']' || c == '`'; });
      if (Find(text) == nullptr && Unqualified(text).empty()) return texts;
    }
    return bare;
  }

  // A row as a header: without the tables' names, if every field has one.
  Names HeaderTexts(size_t row) const {
    Names texts = Unmarked(sample_.Texts(row));
    const auto dotted = [](const std::string& text) { return Contains(text, "."); };
    if (!std::ranges::all_of(texts, dotted)) return texts;
    // One word with a point in it may be the first of a list of them.
    if (texts.size() == 1 && row + 1 < sample_.rows() && head_.given.header != true &&
        dotted(sample_.Texts(row + 1)[0]) && head_.TryAsData(texts, format_.columns).refused == 0) {
      return texts;
    }
    for (std::string& text : texts) {
      if (const std::string name(Unqualified(text)); !name.empty()) text = name;
    }
    return texts;
  }

  std::optional<size_t> FindHeader() const {
    if (head_.given.header == false || first_ == sample_.rows()) return std::nullopt;
    // Only a row that mostly names columns can end a title, so data is never dropped as one.
    for (size_t row = first_; row + 1 < sample_.rows() && options_.skip_lines < 0; ++row) {
      if (!CouldBeTitle(row)) break;
      const size_t names = head_.CountNames(HeaderTexts(row + 1));
      if (names >= 2 && 2 * names > sample_.FilledFields(row + 1)) return row + 1;
    }
    return head_.given.header == true || IsHeader(HeaderTexts(first_)) ? std::optional(first_)
                                                                       : std::nullopt;
  }

  bool CouldBeTitle(size_t row) const {
    const size_t filled = sample_.FilledFields(row);
    if (filled <= 1) return true;
    const Names texts = sample_.Texts(row);
    if (2 * head_.CountNames(texts) > filled) return false;
    if (filled < std::min<size_t>(format_.columns.size(), 4)) return true;
    return !types::IsDigit(texts[0][0]) && head_.TryAsData(texts, format_.columns).words > 0;
  }

  bool IsHeader(const Names& texts) const {
    const size_t names = head_.CountNames(texts);
    const size_t filled = sample_.FilledFields(first_);
    const size_t qualified = std::ranges::count_if(
        texts, [&](const std::string& text) { return !Unqualified(text).empty(); });
    if (2 * (names > 0 ? names + qualified : 0) > filled) return true;
    const auto numeric = [](std::string_view text) {
      return !text.empty() && text.find_first_not_of("0123456789+-.,:/ ") == std::string_view::npos;
    };
    const bool has_numbers = std::any_of(texts.begin(), texts.end(), numeric);
    if (names == 0 && has_numbers) return false;
    const auto [typed, all_refused, refused] = head_.TryAsData(texts, format_.columns);
    if (names > 0 && (refused > 0 || texts.size() != format_.columns.size())) return true;
    if (refused >= 2 && refused == typed) return true;
    // Misspelt names, in a table whose types cannot tell.
    if (has_numbers || refused < typed || texts.size() > 2 * head_.names.size()) return false;
    const auto near = [&](const std::string& text) {
      return Find(text) != nullptr ||
             (text.size() > 3 && text.size() < 200 && !Suggest(text, head_.names).empty());
    };
    return texts.size() > 1 && std::all_of(texts.begin(), texts.end(), near);
  }

  bool IsTypesLine(size_t row) const {
    if (row >= sample_.rows() || head_.given.types_line) return row < sample_.rows();
    const Names names = sample_.Texts(row - 1);
    size_t types = 0;
    for (size_t i = 0; i < std::min(names.size(), fields_.width(row)); ++i) {
      const ColumnDef* column = Find(names[i]);
      if (column == nullptr) continue;
      if (column->type != sample_.Text(row, i)) return false;
      ++types;
    }
    return types > 0;
  }

  // The dashes that sqlcmd and SQL*Plus draw below each name.
  bool IsUnderline(size_t row) const {
    if (!format_.decorated || row >= sample_.rows() ||
        fields_.width(row) != fields_.width(row - 1) || !Contains(fields_.Row(row), "---")) {
      return false;
    }
    const Names names = sample_.Texts(row - 1);
    for (size_t i = 0; i < names.size(); ++i) {
      const std::string_view dashes = Trim(sample_.Text(row, i));
      if (dashes.size() < Trim(names[i]).size() ||
          dashes.find_first_not_of('-') != std::string_view::npos)
        return false;
    }
    return true;
  }

  // pandas and R write their index first, without a name. It is left out if it holds row numbers,
  // or if the table has no column left that it could be meant for.
  void SkipIndex(size_t data) {
    for (size_t i = 0; i < format_.columns.size() && format_.columns[i].empty(); ++i) {
      bool filled = false;
      bool numbers = true;
      for (size_t row = data; row < sample_.rows(); ++row) {
        if (fields_.width(row) != format_.columns.size() || sample_.Text(row, i).empty()) continue;
        filled = true;
        numbers &= ParseUnsigned(sample_.Text(row, i)).has_value();
      }
      if (!filled || !(numbers || format_.absent.empty())) return;
      format_.columns[i] = "-";
      format_.has_index = true;
    }
  }

  // The tuple that ClickHouse's "point.1" or "point.x" is an element of.
  const ColumnDef* FindTuple(std::string_view name) const {
    for (size_t dot = name.find('.'); dot != std::string_view::npos;
         dot = name.find('.', dot + 1)) {
      const ColumnDef* column = Find(name.substr(0, dot));
      if (column != nullptr) return column;
    }
    return nullptr;
  }

  static void AddElementNames(const types::Type& type, const std::string& name, Names& names) {
    if (type.kind != types::Kind::kTuple) return names.push_back(name);
    for (size_t i = 0; i < type.children.size(); ++i) {
      const std::string element =
          type.child_names.empty() ? std::to_string(i + 1) : type.child_names[i];
      AddElementNames(type.children[i], name + "." + element, names);
    }
  }

  Names NamedColumns(size_t row) const {
    const Names texts = HeaderTexts(row);
    Names names;
    Names complaints;
    std::string hint;
    while (names.size() < texts.size()) {
      const std::string& text = texts[names.size()];
      const ColumnDef* column = Find(text);
      Names elements = {text};
      if (column == nullptr && FindTuple(text) != nullptr) {
        column = FindTuple(text);
        elements.clear();
        AddElementNames(types::ParseType(column->type), column->name, elements);
        if (elements.size() < 2 || elements.size() > texts.size() - names.size() ||
            !std::equal(elements.begin(), elements.end(), texts.begin() + names.size())) {
          column = nullptr;
        }
      }
      if (column != nullptr && column->insertable()) {
        names.insert(names.end(), elements.size(), column->name);
        continue;
      }
      names.emplace_back(options_.skip_unknown_columns ? "-" : "");
      if (options_.skip_unknown_columns || types::TrimBlanks(text).empty() ||
          (names.size() == 1 && types::IsIndexName(text)) || complaints.size() == 5)
        continue;
      const types::Fault fault = UnknownColumn(text, head_.target.columns);
      complaints.push_back(fault.reason());
      hint = IsUtf8(text) ? fault.hint() + ", or name the input's columns with --columns"
                          : kEncodingHint;
    }
    const auto unnamed = [](const std::string& name) { return name.empty() || name == "-"; };
    if (complaints.empty() && !std::all_of(names.begin(), names.end(), unnamed)) return names;
    if (complaints.empty()) complaints.emplace_back("it names none of the table's columns");
    for (std::string& complaint : complaints) {
      if (&complaint != &complaints.back() && !complaint.ends_with('?')) complaint += ";";
    }
    throw Error(
        ErrorKind::kCheck,
        fmt::format("{} line {}, the header: {}", head_.label,
                    format_.preamble_lines + 1 +
                        std::count(head_.text.begin(), head_.text.begin() + fields_.Start(row),
                                   format_.newline),
                    Join(complaints, " ")),
        hint.empty() ? "name the input's columns with --columns" : hint);
  }

  Names WithTuplesSpread(const Names& columns) const {
    Names names;
    for (const std::string& name : columns) {
      const ColumnDef* column = Find(name);
      const std::string pattern =
          column == nullptr ? "?" : FieldPattern(types::ParseType(column->type));
      names.insert(names.end(), std::count(pattern.begin(), pattern.end(), '?'), name);
    }
    return names;
  }

  // Whether the fields from `from` on are empty in all the rows of that width.
  bool EmptyFrom(size_t from, size_t width, size_t data) const {
    for (size_t row = data; row < sample_.rows(); ++row) {
      for (size_t i = from; i < width && fields_.width(row) == width; ++i) {
        if (!types::TrimBlanks(sample_.Text(row, i)).empty()) return false;
      }
    }
    return true;
  }

  // Explains rows that are wider or narrower than the columns, where there is a harmless reason.
  void FitWidth(size_t data, bool has_header) {
    Names& columns = format_.columns;
    const size_t width = sample_.UsualWidth(data).fields;
    if (width == 0) return;
    while (columns.size() > width && columns.back().empty()) columns.pop_back();
    if (width <= columns.size()) return;
    std::vector<Names> choices = {columns};
    if (!has_header && options_.columns.empty())
      choices.push_back(ColumnsInOrder(head_.target, {}));
    for (const Names& choice : choices) {
      for (const Names& names : {choice, WithTuplesSpread(choice)}) {
        if (names.size() != width) continue;
        columns = names;
        return;
      }
    }
    if (EmptyFrom(columns.size(), width, data)) columns.resize(width);
  }

  const TextHead& head_;
  const ReadOptions& options_;
  TextFormat& format_;
  const TextSample sample_;
  const IndexedFields fields_;
  size_t first_ = 0;  // The first row that is not blank.
};

}  // namespace

size_t DetectColumns(const TextHead& head, TextFormat& format) {
  return ColumnDetector(head, format).Detect();
}

}  // namespace partload::format
