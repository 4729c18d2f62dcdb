#include "write/plain/stream_file.h"

#include "base/native.h"
#include "base/units.h"

namespace partload::write {
namespace {

constexpr size_t kLeastFrameBytes = 64 * kKiB;  // ClickHouse's default.
constexpr size_t kWriteBytes = 64 * kKiB;

}  // namespace

StreamFile::StreamFile(PartFolder& folder, std::string name, bool words)
    : folder_(folder), name_(std::move(name)), framer_(words) {}

void StreamFile::Mark(uint64_t rows) {
  PutWord(marks_, stored_.size() + frames_.size());
  PutWord(marks_, pending_.size());
  PutWord(marks_, rows);
}

void StreamFile::Append(std::string_view bytes) {
  while (pending_.size() + bytes.size() >= kLeastFrameBytes) {
    const std::string_view piece = bytes.substr(0, kMostFrameBytes - pending_.size());
    bytes.remove_prefix(piece.size());
    if (pending_.size() == 0) {
      WriteFrame(piece);
    } else {
      types::PutBytes(piece, pending_);
      WritePending();
    }
  }
  types::PutBytes(bytes, pending_);
}

void StreamFile::WriteFrame(std::string_view bytes) {
  plain_.Add(bytes);
  framer_.Append(bytes, frames_);
  if (frames_.size() >= kWriteBytes) WriteFrames();
}

void StreamFile::WritePending() {
  if (pending_.size() > 0) WriteFrame(pending_.bytes());
  pending_.Resize(0);
}

void StreamFile::WriteFrames() {
  stored_.Add(frames_.bytes());
  folder_.AppendFrames(name_ + ".bin", frames_.bytes());
  frames_.Resize(0);
}

void StreamFile::Finish() {
  WritePending();
  WriteFrames();
  Mark(0);
  folder_.AddCompressed(name_ + ".bin", stored_, plain_.size(), plain_.value());
  folder_.WriteChecked(name_ + ".mrk2", marks_);
}

}  // namespace partload::write
