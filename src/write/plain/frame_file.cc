#include "write/plain/frame_file.h"

#include "base/units.h"

namespace partload::write {

void FrameFile::Append(std::string_view bytes, FrameWriter& framer) {
  constexpr size_t kWriteBytes = 64 * kKiB;
  plain_.Add(bytes);
  framer.Append(bytes, frames_);
  if (frames_.size() >= kWriteBytes) WriteFrames();
}

void FrameFile::Finish(Hash128 plain_hash) {
  WriteFrames();
  folder_.AddCompressed(name_, stored_, plain_.size(), plain_hash);
}

void FrameFile::WriteFrames() {
  stored_.Add(frames_.bytes());
  folder_.AppendFrames(name_, frames_.bytes());
  frames_.Resize(0);
}

}  // namespace partload::write
