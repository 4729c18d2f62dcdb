#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace partload::write {

constexpr std::string_view kChecksumsHeader = "checksums format version: 4\n";
// A frame is a hash, a head, and data. The head is a codec's number, the frame's size from that
// number on, and the data's decoded size.
constexpr size_t kHashBytes = 16;
constexpr size_t kFrameHeadBytes = 9;
constexpr uint8_t kLz4Codec = 0x82;

// What a file of LZ4 or ZSTD frames holds. Throws as below if it is not whole.
std::string DecodeFrames(std::string_view frames);

// Throws kTemporary unless each file of the part in `directory` has the size that its checksums.txt
// gives. The engine overlooks a write that fails, as on a full disk, and finishes the part anyway.
void CheckFileSizes(const std::string& directory);

}  // namespace partload::write
