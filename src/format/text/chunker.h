// Cuts a stream into chunks of whole rows.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "format/text/scan.h"
#include "format/text/text_format.h"
#include "source/byte_stream.h"
#include "types/buffer.h"

namespace partload::format {

struct TextChunk {
  enum class Flaw { kNone, kUnclosed, kTooLong };

  // Whole rows, with types::kTextPadding behind them. With a flaw, the start of one row.
  std::string_view text() const { return bytes.bytes(); }

  types::Bytes bytes;
  uint64_t input_bytes = 0;  // Without the line end that a last row was given.
  uint64_t lines = 0;
  Flaw flaw = Flaw::kNone;
  TextIndex index;
  bool indexed = false;
};

// Sets the bytes behind `bytes` that the scanner and the fast paths may read.
void PadText(types::Bytes& bytes);

class TextChunker {
 public:
  // `input` outlives it.
  TextChunker(source::ByteStream& input, TextFormat format)
      : input_(input), format_(std::move(format)) {}

  // Drops the format's preamble, and returns how many bytes that was. Call it first or never.
  uint64_t SkipPreamble();
  // Gives about `bytes`, and never goes past the first row that ends at or after them. Nothing
  // follows a chunk with a flaw.
  void Next(size_t bytes, TextChunk& chunk) { Cut(bytes, false, chunk); }
  // For a caller that will parse the chunk itself: one pass both cuts and, mostly, indexes it. It
  // may hold a few more rows.
  void NextIndexed(size_t bytes, TextChunk& chunk) { Cut(bytes, true, chunk); }
  bool done() const { return ended_ && used_ == ahead_.size(); }

 private:
  void Cut(size_t bytes, bool index, TextChunk& chunk);
  void Fill(size_t size, types::Bytes& bytes);
  void Finish(TextChunk& chunk);

  source::ByteStream& input_;
  TextFormat format_;
  std::string ahead_;  // What was read beyond the last chunk.
  size_t used_ = 0;    // Of that.
  bool ended_ = false;
};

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
  RowCutter(source::ByteStream& input, const TextFormat& format, bool at_start);
  ~RowCutter();

  // The next run: up to the first row boundary at or after `bytes`, or to the end. Finds no fault
  // with the rows: a row past the size limit ends a run, whose reader then refuses it.
  Cut Next(uint64_t bytes);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace partload::format
