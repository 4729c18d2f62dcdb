// One field of CSV or TSV.
#pragma once

#include <string>
#include <string_view>

#include "format/text/scan.h"
#include "format/text/text_format.h"
#include "types/value.h"

namespace partload::format {

// The fields of indexed text, as they were written.
class IndexedFields {
 public:
  // The arguments outlive it.
  IndexedFields(std::string_view text, const TextIndex& index, const TextFormat& format)
      : text_(text), index_(index), delimiter_size_(format.delimiter.size()) {}

  size_t rows() const { return index_.rows.size(); }
  size_t width(size_t row) const { return index_.rows[row] - FirstField(row); }
  size_t FirstField(size_t row) const { return row == 0 ? 0 : index_.rows[row - 1]; }
  // The offset of a row's first byte; `row` may be rows().
  size_t Start(size_t row) const { return row == 0 ? 0 : End(index_.rows[row - 1] - 1) + 1; }
  // With its line end.
  std::string_view Row(size_t row) const {
    return text_.substr(Start(row), Start(row + 1) - Start(row));
  }

  std::string_view Field(size_t row, size_t column) const {
    const size_t field = FirstField(row) + column;
    const size_t begin = column == 0 ? Start(row) : End(field - 1) + delimiter_size_;
    std::string_view raw(text_.data() + begin, End(field) - begin);
    if (field + 1 == index_.rows[row] && raw.ends_with('\r')) raw.remove_suffix(1);
    return raw;
  }

 private:
  size_t End(size_t field) const { return index_.ends[field] & ~TextIndex::kUnusual; }

  std::string_view text_;
  const TextIndex& index_;
  size_t delimiter_size_;
};

// Takes the quotes and escapes off a field. `value` may point into `scratch`.
types::Fault DecodeField(std::string_view raw, const TextFormat& format, std::string& scratch,
                         types::Value& value);

// What the backslashes of TSV say about its writer.
struct Backslashes {
  bool null = false;       // \N
  bool escapes = false;    // One that ClickHouse writes, other than \N.
  bool telling = false;    // \\ or \', which people seldom type.
  bool path = false;       // One of those escapes, placed as in C:\temp.
  bool foreign = false;    // One that ClickHouse does not write, as in C:\Users.
  bool share = false;      // One of those escapes, placed as in \\host\temp.
  bool separator = false;  // One before a real delimiter or line end, as MySQL and Redshift write.
};
Backslashes BackslashesIn(std::string_view text, const TextFormat& format);

// Whether the inside of a quoted field is as MySQL or Redshift would write it, and others would
// not: with a backslash before each line end, or before each bar that is a delimiter.
bool HasEscapedSeparators(std::string_view inside, const TextFormat& format);

// What to pass for each meaning that the backslashes of an input with this delimiter may have.
std::string EscapesHint(const TextFormat& format);

// Whether a spreadsheet would have put this field in quotes, and did.
bool IsQuotedForCause(std::string_view raw);

}  // namespace partload::format
