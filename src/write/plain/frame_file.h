// A part's file of compressed frames, with the sizes and hashes that checksums.txt has for it.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "types/buffer.h"
#include "write/plain/frame_writer.h"
#include "write/plain/part_folder.h"

namespace partload::write {

class FrameFile {
 public:
  // `folder` outlives it.
  FrameFile(PartFolder& folder, std::string name) : folder_(folder), name_(std::move(name)) {}

  // Where the next frame will start.
  uint64_t size() const { return stored_.size() + frames_.size(); }
  // Of the bytes before they were compressed.
  Hash128 plain_hash() const { return plain_.value(); }

  // Adds one frame, of at most kMostFrameBytes.
  void Append(std::string_view bytes, FrameWriter& framer);
  // `plain_hash` is what checksums.txt gets for the bytes before they were compressed.
  void Finish(Hash128 plain_hash);

 private:
  void WriteFrames();

  PartFolder& folder_;
  const std::string name_;
  types::Bytes frames_;  // Too little for a write.
  ChainedHash stored_;
  ChainedHash plain_;
};

}  // namespace partload::write
