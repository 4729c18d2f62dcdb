// CSV, TSV and JSON: detecting how they are written, cutting them between rows, and reading them
// into checked blocks. Streams are already decompressed.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "plan/options.h"
#include "plan/table.h"
#include "read/byte_stream.h"
#include "read/memory.h"
#include "read/text/format.h"
#include "types/block.h"

namespace partload::read {

// Where the rows go.
struct TextTarget {
  std::vector<ColumnDef> columns;  // All of the table's, such as plan.layout.target.columns.
  std::string time_zone = "UTC";   // For columns whose type names none.
  ReadOptions options;
  bool far_years = false;  // See types::HasFarYears().

  // Whether NULL becomes 0 or '' in a column that has neither NULL nor a DEFAULT.
  bool NullIsZero() const {
    const auto found = options.settings.find("input_format_null_as_default");
    return found != options.settings.end() && found->second == "1";
  }
};

// Columns that have one value in all the rows of an input, as key=value folders give: name and
// text. The text \N is NULL. One that the table lacks, or that the input has too, is ignored.
using Constants = std::vector<std::pair<std::string, std::string>>;

// Looks at the start of an input, usually 64 KiB of it, and consumes nothing. `target.options`
// override what it finds. `label` is for messages, and its extension breaks ties. Throws
// kBadInput if it is not text, kCheck if its columns are not the table's, and kUsage for a bad
// option.
TextFormat DetectText(PeekStream& input, const std::string& label, const TextTarget& target,
                      const Constants& constants = {});

// Cuts one splittable input into runs of whole rows, reading it once, in bounded memory.
class RowCutter {
 public:
  struct Cut {
    uint64_t bytes = 0;
    uint64_t lines = 0;  // Add it to this run's first line to get the next one's.
    bool last = false;   // The input ends here.
  };

  // `input` outlives it, and stands at the input's first byte if `at_start`, else at an earlier
  // cut.
  RowCutter(ByteStream& input, const TextFormat& format, bool at_start);
  ~RowCutter();

  // The next run: up to the first row boundary at or after `bytes`, or to the end. Finds no fault
  // with the rows: a row past the size limit ends a run, whose reader then refuses it.
  Cut Next(uint64_t bytes);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Which part of which input a stream holds.
struct TextSlice {
  std::string label;
  TextFormat format;
  bool at_start = true;     // It begins with the input's first byte, and so with its preamble.
  bool at_end = true;       // The input ends where it does.
  uint64_t first_line = 1;  // Of its first byte.
  Constants constants;
};

struct BadRow {
  const TextSlice& slice;
  uint64_t line;         // Where the row starts.
  std::string reason;    // "column qty: 300 does not fit UInt8 (0 to 255)"
  std::string hint;      // What to do about it; may be empty.
  std::string_view raw;  // The row, in UTF-8, ending in a line end.

  // Throws kBadInput: "a.csv line 7: <reason>".
  [[noreturn]] void Throw() const;
};

struct TextReaderOptions {
  int threads = 1;         // For parsing. The callbacks and the sink run on the caller's thread.
  uint64_t row_limit = 0;  // Reads no further once this many rows have been read; 0 means all.
  // Told of each bad row, in order. The row is left out unless it throws. Empty means Throw().
  std::function<void(const BadRow&)> bad_row;
  std::function<void(uint64_t rows)> progress;  // Told rows() about once a MiB; may be empty.
  ReadMemory memory;
};

// Reads the slices of a batch, one after another. Small ones share blocks. After a throw it can
// only be destroyed.
class TextReader {
 public:
  // `sink` outlives it.
  TextReader(TextTarget target, TextReaderOptions options, types::BlockSink& sink);
  ~TextReader();

  // Reads `input` to its end, or to the row limit. Faults that are not one row's, such as an
  // unclosed quote, throw kBadInput without a call to `bad_row`.
  void Read(ByteStream& input, const TextSlice& slice);
  // The same for a message of a stream: cheap to call for each row, and whatever is wrong with
  // `text` is a bad row. It has no preamble, and need not end in a line end.
  void ReadMessage(std::string_view text, const TextSlice& slice);
  // Hands the rows that it still holds to the sink. Call it at the end, and before anything else
  // writes to the sink.
  void Flush();

  uint64_t rows() const;  // Read so far, bad ones included.

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace partload::read
