#include "format/text/decoration.h"

#include <fnmatch.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "format/text/chunker.h"
#include "format/text/encoding.h"
#include "types/dialects.h"

namespace partload::format {
namespace {

// In lower case, and without a BOM, quotes and blanks.
std::string BareText(std::string_view raw, const TextFormat& format) {
  if (raw.starts_with(kUtf8Bom)) raw.remove_prefix(kUtf8Bom.size());
  std::string scratch;
  types::Value value;
  return Lower(types::TrimBlanks(DecodeField(raw, format, scratch, value) ? raw : value.text));
}

// Spreadsheets save a blank row as its delimiters.
bool IsBlankLine(const IndexedFields& fields, size_t row) {
  for (size_t i = 0; i < fields.width(row); ++i) {
    const std::string_view raw = types::TrimBlanks(fields.Field(row, i));
    if (!raw.empty() && raw != "\x1A") return false;
  }
  return true;
}

unsigned char FirstByteOf(std::string_view name) {
  return name.empty() ? 0 : static_cast<unsigned char>(name[0] | 0x20);
}

}  // namespace

Decoration::Decoration(const TextFormat& format)
    : format_(format),
      may_fit_(format.decorated && (format.header_fits || (format.bom && format.header.empty()) ||
                                    !format.totals.empty())) {
  if (!format.decorated) return;
  types::Bytes text;
  types::PutBytes(format.header, text);
  PadText(text);
  TextIndex index;
  IndexText(text.bytes(), format, index);
  const IndexedFields fields(text.bytes(), index, format);
  for (size_t row = 0; row < fields.rows(); ++row) {
    for (const std::string& name : header_.emplace_back(NamesIn(fields, row)))
      first_bytes_.set(FirstByteOf(name));
  }
}

std::vector<std::string> Decoration::NamesIn(const IndexedFields& fields, size_t row) const {
  std::vector<std::string> names(fields.width(row));
  for (size_t i = 0; i < names.size(); ++i) names[i] = BareText(fields.Field(row, i), format_);
  while (!names.empty() && names.back().empty()) names.pop_back();
  return names;
}

bool Decoration::Suspects(const IndexedFields& fields, size_t row) const {
  if (!format_.decorated) return false;
  if (!format_.totals.empty() && fields.Row(row).starts_with(format_.totals)) return true;
  std::string_view first = fields.Field(row, 0);
  if (first.starts_with(kUtf8Bom)) return true;
  while (first.starts_with('"') || first.starts_with(' ')) first.remove_prefix(1);
  if (!first_bytes_[FirstByteOf(first)]) return false;
  while (first.ends_with('"') || first.ends_with(' ')) first.remove_suffix(1);
  return std::ranges::any_of(header_, [&](const std::vector<std::string>& names) {
    return std::ranges::any_of(names, [&](const std::string& name) {
      return name.size() == first.size() && EqualsIgnoringCase(name, first);
    });
  });
}

Decoration::Kind Decoration::KindOf(const IndexedFields& fields, size_t row) const {
  if (!Suspects(fields, row)) return Kind::kRow;
  const std::string_view line = fields.Row(row);
  if (!format_.totals.empty() && line.starts_with(format_.totals) &&
      Trim(line.substr(format_.totals.size())).empty()) {
    return Kind::kSkipped;
  }
  // In a list of words, one may well be the column's name.
  if (header_.empty() ||
      (header_[0].size() == 1 && format_.header_fits && !line.starts_with(kUtf8Bom))) {
    return Kind::kRow;
  }
  const std::vector<std::string> names = NamesIn(fields, row);
  if (std::ranges::find(header_, names) != header_.end()) return Kind::kSkipped;
  return std::ranges::is_permutation(names, header_[0]) ? Kind::kOtherHeader : Kind::kRow;
}

bool IsFooter(std::string_view line) {
  constexpr size_t kLongest = 100;
  line = Trim(line);
  if (line == types::kEndOfCopy) return true;
  return line.size() < kLongest &&
         std::ranges::any_of(
             types::kFooterLines,
             [&](const char* form) { return fnmatch(form, std::string(line).c_str(), 0) == 0; });
}

size_t RowsAboveFooter(const IndexedFields& fields) {
  size_t rows = fields.rows();
  for (size_t row = rows; row > 0 && fields.width(row - 1) == 1;) {
    --row;
    if (IsFooter(fields.Row(row))) {
      rows = row;
    } else if (!IsBlankLine(fields, row)) {
      break;
    }
  }
  return rows;
}

size_t FindTotals(const IndexedFields& fields, const TextFormat& format) {
  size_t row = RowsAboveFooter(fields);
  while (row > 0 && IsBlankLine(fields, row - 1)) --row;
  if (row == 0 || fields.width(row - 1) == 1) return fields.rows();
  --row;
  std::vector<std::string> texts(fields.width(row));
  for (size_t i = 0; i < texts.size(); ++i) texts[i] = BareText(fields.Field(row, i), format);

  // ClickHouse writes a blank line, and then zeros for the keys.
  const bool apart = row >= 2 && Trim(fields.Row(row - 1)).empty() &&
                     !IsBlankLine(fields, row - 2) && (row == 2 || !IsBlankLine(fields, row - 3)) &&
                     (texts[0].empty() || texts[0] == "0" || texts[0].starts_with("1970-01-01"));
  std::erase(texts, "");
  if (texts.empty()) return fields.rows();
  if (texts[0].ends_with(':')) texts[0].pop_back();
  const bool labelled = std::ranges::count(types::kTotalsLabels, texts[0]) > 0;
  if (labelled) texts.erase(texts.begin());
  const bool numbers = !texts.empty() && std::ranges::all_of(texts, [](const std::string& text) {
    return std::ranges::none_of(text, [](unsigned char c) { return std::isalpha(c) != 0; });
  });
  return numbers && (labelled || apart) ? row : fields.rows();
}

}  // namespace partload::format
