#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "source/byte_stream.h"

namespace partload::source {

constexpr size_t kCompressionMagicBytes = 10;

// "gzip", "zlib", "zstd", "xz", "bz2" or "lz4" for bytes that start like one; otherwise empty.
// Throws kBadInput for a kind of file that is known but not read.
std::string CompressionOf(std::string_view start);

// Reads any number of members or frames in a row, and checks their checksums. The stream throws
// kBadInput if `input`, which outlives it, is truncated or damaged.
std::unique_ptr<ByteStream> Decompress(const std::string& compression, ByteStream& input);

}  // namespace partload::source
