#include "write/plain/stream_file.h"

#include "base/native.h"
#include "base/units.h"

namespace partload::write {
namespace {

constexpr size_t kLeastFrameBytes = 64 * kKiB;  // ClickHouse's default.

}  // namespace

StreamFile::StreamFile(PartFolder& folder, std::string name, bool words)
    : folder_(folder), name_(std::move(name)), framer_(words), data_(folder, name_ + ".bin") {}

void StreamFile::Mark(uint64_t rows) {
  PutWord(marks_, data_.size());
  PutWord(marks_, pending_.size());
  PutWord(marks_, rows);
}

void StreamFile::Append(std::string_view bytes) {
  while (pending_.size() + bytes.size() >= kLeastFrameBytes) {
    const std::string_view piece = bytes.substr(0, kMostFrameBytes - pending_.size());
    bytes.remove_prefix(piece.size());
    if (pending_.size() == 0) {
      data_.Append(piece, framer_);
    } else {
      types::PutBytes(piece, pending_);
      WritePending();
    }
  }
  types::PutBytes(bytes, pending_);
}

void StreamFile::WritePending() {
  if (pending_.size() > 0) data_.Append(pending_.bytes(), framer_);
  pending_.Resize(0);
}

void StreamFile::Finish() {
  WritePending();
  Mark(0);
  data_.Finish(data_.plain_hash());
  folder_.WriteChecked(name_ + ".mrk2", marks_);
}

}  // namespace partload::write
