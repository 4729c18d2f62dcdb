// How a text input is written.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace partload::read {

// Comes from DetectText(), or is filled in by a caller that knows.
struct TextFormat {
  enum class Syntax {
    kQuoted,     // CSV: a field that starts with a quote runs to the closing quote.
    kEscaped,    // ClickHouse's TSV: no quotes; \t, \n and \\ are escapes.
    kPlain,      // No quotes and no escapes.
    kJsonLines,  // One object after another; an object may span lines.
    kJsonArray,  // The same, inside [ and ], with commas between.
  };

  Syntax syntax = Syntax::kQuoted;
  std::string delimiter = ",";    // Any bytes but line ends.
  bool backslash_quotes = false;  // Inside quotes, \" and \\ are escapes.
  char newline = '\n';            // '\n' covers CRLF too; else '\r'.
  char decimal = '.';             // The decimal mark.
  std::string encoding;           // A name that iconv knows; empty for UTF-8 and for plain bytes.
  // The input's columns, in order; "-" skips one. Empty means the table's, in its order. JSON
  // objects name their own.
  std::vector<std::string> columns;

  // What stands above the first row: a BOM, a title, the header. Counted after decoding to UTF-8.
  uint64_t preamble_bytes = 0;
  uint64_t preamble_lines = 0;
  bool bom = false;
  uint64_t title_lines = 0;
  std::string header;  // The header as it was written, with its line end; empty without one.

  bool json() const { return syntax == Syntax::kJsonLines || syntax == Syntax::kJsonArray; }
  // Whether RowCutter can cut it. If not, the input is one slice.
  bool splittable() const { return encoding.empty(); }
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

// Whether `name`, a --format, is read here and not by the engine: CSV, TSV, JSONEachRow and their
// other spellings.
bool IsTextFormatName(std::string_view name);

}  // namespace partload::read
