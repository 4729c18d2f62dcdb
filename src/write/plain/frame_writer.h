// Compresses one stream into LZ4 frames. A frame is a hash, the codec, two sizes, and the block.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/units.h"
#include "types/buffer.h"

namespace partload::write {

// ClickHouse's default. A query decompresses whole frames.
constexpr size_t kMostFrameBytes = kMiB;

class FrameWriter {
 public:
  // For a stream of `words`, it now and then tries CompressWords() beside the library, and goes on
  // with that unless its block is larger.
  explicit FrameWriter(bool words = false) : words_(words) {}

  void Append(std::string_view bytes, types::Bytes& out);

 private:
  size_t Compress(std::string_view bytes, char* out);

  const bool words_;
  uint64_t frames_ = 0;
  bool by_words_ = false;
};

}  // namespace partload::write
