// How a text input is written.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "types/value.h"

namespace partload::format {

constexpr size_t kLongestRow = size_t{64} << 20;  // Bytes, and so of a field too.
constexpr size_t kMostFields = size_t{1} << 20;   // In a row.

// Comes from DetectText(), or is filled in by a caller that knows.
struct TextFormat {
  enum class Syntax {
    kQuoted,       // CSV: a field that starts with a quote runs to the closing quote.
    kEscaped,      // ClickHouse's TSV: no quotes; \t, \n and \\ are escapes.
    kPlain,        // No quotes and no escapes.
    kJsonLines,    // One object a line.
    kJsonObjects,  // One object after another, however they lie on lines.
    kJsonArray,    // The same, inside [ and ].
  };

  // Where the rows of JSON are, if they are not simply its objects.
  enum class Layout {
    kObjects,
    kEnvelope,    // {"meta": [...], "data": ...}, whose data are objects, arrays or columns.
    kArrayLines,  // An array for each row.
    kKeyed,       // {"row_1": {...}, "row_2": {...}}
    kColumns,     // An array for each column, in an object or in an array.
  };

  Syntax syntax = Syntax::kQuoted;
  std::string delimiter = ",";    // Any bytes but line ends.
  bool backslash_quotes = false;  // Inside quotes, a backslash escapes.
  char newline = '\n';            // '\n' covers CRLF too; else '\r'.
  char decimal = '.';             // The decimal mark; 0 if unknown.
  bool grouping = false;          // The other of '.' and ',' is known to separate thousands.
  char date_order = 0;            // What comes first in 01/02/2024: 'd', 'm', or 0 if unknown.
  bool guessed = false;  // Nothing proved kEscaped, so a field that speaks against it is refused.
  std::string encoding;  // A name that iconv knows; empty for UTF-8 and for plain bytes.
  bool check_utf8 = false;  // Text that is not UTF-8 is refused.
  // The input's columns, in order; "-" skips one, and "" is one that must be empty. A tuple that
  // has a field for each element is named as often. Empty means the table's, in its order. JSON
  // objects name their own.
  std::vector<std::string> columns;
  std::vector<std::string> absent;  // The table's columns that the input does not have.

  // What stands above the first row: a BOM, a title, the header. Counted after decoding to UTF-8.
  uint64_t preamble_bytes = 0;
  uint64_t preamble_lines = 0;
  bool bom = false;
  uint64_t title_lines = 0;
  std::string header;  // The header as it was written, with its line end; empty without one.

  // Version 1 did not store the fields from here on.
  types::UnknownMark unknown_mark = types::UnknownMark::kEither;
  bool integer_grouping = false;  // See types::Spelling.
  bool hive_collections = false;
  // No flag said whether backslashes escape, so a field that shows the choice wrong is refused.
  bool escapes_guessed = false;
  bool spaced = false;          // Spaces around an unquoted field do not count.
  bool has_index = false;       // The first of `columns` skips a dataframe's index.
  bool decorated = false;       // Some lines may not be rows: see decoration.h.
  bool header_fits = false;     // The columns would take the header's names as values.
  std::string totals;           // The last row, without its line end, if it sums up the others.
  bool totals_doubted = false;  // A last row that looks like totals is a bad row.
  Layout layout = Layout::kObjects;
  bool strings_null = false;        // types::kJsonStringsNull is NULL.
  std::vector<std::string> unseen;  // The table's columns that the first JSON rows have no key for.

  bool json() const { return syntax >= Syntax::kJsonLines; }
  // Whether RowCutter can cut it. If not, the input is one slice.
  bool splittable() const { return encoding.empty() && layout == Layout::kObjects; }
  bool operator==(const TextFormat&) const = default;
};

// For Slice::detected. The text is a JSON object.
std::string SerializeTextFormat(const TextFormat& format);
TextFormat ParseTextFormat(std::string_view json);

// "CSV, semicolons, decimal commas, UTF-16, header"
std::string Describe(const TextFormat& format);

// A file of rejected rows is RejectsPreamble() and then each BadRow::raw. It loads with the flags
// that its input did. The extension is ".csv", ".tsv" or ".jsonl".
std::string RejectsPreamble(const TextFormat& format);
std::string RejectsExtension(const TextFormat& format);

}  // namespace partload::format
