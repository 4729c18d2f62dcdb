// Reads CSV, TSV and JSON into checked blocks. Streams are already decompressed.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"
#include "format/memory.h"
#include "format/target.h"
#include "format/text/binding.h"
#include "format/text/text_format.h"
#include "source/byte_stream.h"
#include "types/block.h"

namespace partload::format {

struct BadRow {
  const TextSlice& slice;
  uint64_t line;         // Where the row starts.
  std::string reason;    // "column qty: 300 does not fit UInt8 (0 to 255)"
  std::string hint;      // What to do about it; may be empty.
  std::string_view raw;  // The row, in UTF-8, ending in a line end.

  // kBadInput: "a.csv line 7: <reason>".
  Error AsError() const;
};

struct TextReaderOptions {
  int threads = 1;         // For parsing. The callbacks and the sink run on the caller's thread.
  uint64_t row_limit = 0;  // Reads no further once this many rows have been read; 0 means all.
  // Told of each bad row, in order. The row is left out unless it throws. Empty throws it.
  std::function<void(const BadRow&)> bad_row;
  std::function<void(uint64_t rows)> progress;  // Told rows() about once a MiB; may be empty.
  ReadMemory memory;
};

// Reads the slices of a batch, one after another. Small ones share blocks. After a throw it can
// only be destroyed.
class TextReader {
 public:
  // `sink` outlives it.
  TextReader(Target target, TextReaderOptions options, types::BlockSink& sink);
  ~TextReader();

  // Reads `input` to its end, or to the row limit. Faults that are not one row's, such as an
  // unclosed quote or a value that refutes what was detected, throw kBadInput without a call to
  // `bad_row`.
  void Read(source::ByteStream& input, const TextSlice& slice);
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

}  // namespace partload::format
