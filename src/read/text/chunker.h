// Cuts a stream into chunks of whole rows.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "read/byte_stream.h"
#include "read/text/format.h"
#include "read/text/scan.h"
#include "types/buffer.h"

namespace partload::read {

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
  TextChunker(ByteStream& input, TextFormat format) : input_(input), format_(std::move(format)) {}

  // Drops the format's preamble, and returns how many bytes that was. Call it first or never.
  uint64_t SkipPreamble();
  // Gives about `bytes`, and never goes past the first row that ends at or after them. Nothing
  // follows a chunk with a flaw.
  void Next(size_t bytes, TextChunk& chunk) { Cut(bytes, false, chunk); }
  // For a caller that will parse the chunk itself: one pass both cuts and, mostly, indexes it. It
  // may
  // hold a few more rows.
  void NextIndexed(size_t bytes, TextChunk& chunk) { Cut(bytes, true, chunk); }
  bool done() const { return ended_ && used_ == ahead_.size(); }

 private:
  void Cut(size_t bytes, bool index, TextChunk& chunk);
  void Fill(size_t size, types::Bytes& bytes);
  void Finish(TextChunk& chunk);

  ByteStream& input_;
  TextFormat format_;
  std::string ahead_;  // What was read beyond the last chunk.
  size_t used_ = 0;    // Of that.
  bool ended_ = false;
};

}  // namespace partload::read
