#include "format/text/chunker.h"

#include <algorithm>

#include "base/interrupt.h"
#include "format/text/field.h"
#include "types/column.h"

namespace partload::format {
namespace {

// Returns the end of the last row.
RowEnd IndexRows(std::string_view text, const TextFormat& format, TextIndex& index) {
  IndexText(text, format, index);
  const size_t bytes = IndexedFields(text, index, format).Start(index.rows.size());
  return {bytes, index.lines - std::count(text.begin() + bytes, text.end(), format.newline)};
}

}  // namespace

void PadText(types::Bytes& bytes) {
  std::memset(bytes.Room(types::kTextPadding), 0, types::kTextPadding);
}

uint64_t TextChunker::SkipPreamble() {
  types::Bytes preamble;
  Fill(format_.preamble_bytes, preamble);
  return preamble.size();
}

void TextChunker::Fill(size_t size, types::Bytes& bytes) {
  if (bytes.size() < size) bytes.Room(size - bytes.size() + types::kTextPadding + 1);
  const std::string_view kept =
      std::string_view(ahead_).substr(used_, size - std::min(size, bytes.size()));
  types::PutBytes(kept, bytes);
  used_ += kept.size();
  while (bytes.size() < size && !ended_) {
    const size_t count = input_.Read(bytes.data() + bytes.size(), size - bytes.size());
    bytes.Resize(bytes.size() + count);
    ended_ = count == 0;
  }
  PadText(bytes);
}

void TextChunker::Cut(size_t bytes, bool index, TextChunk& chunk) {
  constexpr size_t kSlack = 1024;
  chunk.flaw = TextChunk::Flaw::kNone;
  chunk.bytes.Resize(0);

  for (size_t size = bytes + kSlack;; size = std::min(2 * chunk.bytes.size(), kLongestRow + 1)) {
    // Doubling from a size near the limit would need twice the memory for one more byte.
    if (size > kLongestRow / 4) chunk.bytes.Room(kLongestRow + kSlack - chunk.bytes.size());
    Fill(size, chunk.bytes);
    // One byte is held back, so that done() is exact.
    const std::string_view text = chunk.text();
    const std::string_view seen = text.substr(0, text.size() - (done() ? 0 : 1));
    const RowEnd indexed_end =
        std::exchange(index, false) ? IndexRows(seen, format_, chunk.index) : RowEnd();
    chunk.indexed = indexed_end.bytes > 0;
    const RowEnd end = chunk.indexed ? indexed_end : FindRowEnd(seen, format_, bytes);
    if (end.bytes > 0) {
      if (used_ < ahead_.size()) {  // Behind a long row, much may have been read ahead.
        used_ -= text.size() - end.bytes;
      } else {
        ahead_ = text.substr(end.bytes);
        used_ = 0;
      }
      chunk.bytes.Resize(end.bytes);
      chunk.input_bytes = end.bytes;
      chunk.lines = end.lines;
      return;
    }
    if (done() || text.size() > kLongestRow) return Finish(chunk);
  }
}

// No row ends in what is left.
void TextChunker::Finish(TextChunk& chunk) {
  using Syntax = TextFormat::Syntax;
  chunk.input_bytes = chunk.bytes.size();
  chunk.lines = 0;
  ended_ = true;
  used_ = ahead_.size();
  if (chunk.input_bytes > kLongestRow) {
    chunk.flaw = TextChunk::Flaw::kTooLong;
  } else if (format_.syntax == Syntax::kJsonObjects || format_.syntax == Syntax::kJsonArray) {
    if (chunk.text().find('{') != std::string_view::npos) chunk.flaw = TextChunk::Flaw::kUnclosed;
  } else if (chunk.text() == "\x1A" || (chunk.text() == "\n" && format_.newline == '\r')) {
    chunk.bytes.Resize(0);  // DOS's end-of-file mark, or an editor's last line end.
  } else if (chunk.input_bytes > 0) {
    chunk.bytes.Push(format_.newline);
    PadText(chunk.bytes);
    if (FindRowEnd(chunk.text(), format_, 0).bytes == 0) chunk.flaw = TextChunk::Flaw::kUnclosed;
  }
}

struct RowCutter::State {
  TextChunker chunker;
  bool at_start;
  uint64_t preamble_lines;
  TextChunk chunk;
};

RowCutter::RowCutter(source::ByteStream& input, const TextFormat& format, bool at_start)
    : state_(new State{TextChunker(input, format), at_start, format.preamble_lines, {}}) {}

RowCutter::~RowCutter() = default;

RowCutter::Cut RowCutter::Next(uint64_t bytes) {
  constexpr uint64_t kPiece = 256 * kKiB;
  Cut cut;
  if (std::exchange(state_->at_start, false)) {
    cut = {state_->chunker.SkipPreamble(), state_->preamble_lines};
  }
  do {
    ThrowIfInterrupted();
    state_->chunker.Next(std::min(bytes - std::min(bytes, cut.bytes), kPiece), state_->chunk);
    cut.bytes += state_->chunk.input_bytes;
    cut.lines += state_->chunk.lines;
    cut.last = state_->chunker.done();
  } while (!cut.last && cut.bytes < bytes);
  return cut;
}

}  // namespace partload::format
