#include "write/plain/frame_writer.h"

#include <lz4.h>

#include "base/native.h"
#include "write/part_sizes.h"
#include "write/plain/city_hash.h"
#include "write/plain/word_lz4.h"

namespace partload::write {

size_t FrameWriter::Compress(std::string_view bytes, char* out) {
  constexpr uint64_t kFramesBetweenTrials = 32;
  constexpr size_t kNegligibleShare = 50;
  const bool trial = words_ && frames_++ % kFramesBetweenTrials == 0;
  const size_t own = trial || by_words_ ? CompressWords(bytes, out) : 0;
  if (by_words_ && !trial) return own;
  const int size = static_cast<int>(bytes.size());
  const size_t packed = LZ4_compress_default(bytes.data(), out, size, LZ4_compressBound(size));
  PARTLOAD_CHECK(packed > 0);
  // The library is quick over what it cannot compress.
  if (trial) by_words_ = packed < bytes.size() && own <= packed + packed / kNegligibleShare;
  return packed;
}

void FrameWriter::Append(std::string_view bytes, types::Bytes& out) {
  const int size = static_cast<int>(bytes.size());
  char* const frame =
      out.Room(kHashBytes + kFrameHeadBytes + LZ4_compressBound(size) + kWordOverrun);
  char* const head = frame + kHashBytes;
  const uint32_t stored = kFrameHeadBytes + Compress(bytes, head + kFrameHeadBytes);
  head[0] = static_cast<char>(kLz4Codec);
  Store<uint32_t>(head + 1, stored);
  Store<uint32_t>(head + 5, size);
  Store(frame, CityHash128({head, stored}));
  out.Resize(out.size() + kHashBytes + stored);
}

}  // namespace partload::write
