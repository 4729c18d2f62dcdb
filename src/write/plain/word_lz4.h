// An LZ4 encoder for values of eight bytes. The library looks for repeats at every byte, and such a
// column has them only at its values' ends. This looks there alone, which is faster, and often
// smaller.
#pragma once

#include <cstddef>
#include <string_view>

namespace partload::write {

// What CompressWords() may write beyond LZ4_compressBound().
constexpr size_t kWordOverrun = 8;

// Writes one LZ4 block of `bytes`, whatever they are, and returns its size.
size_t CompressWords(std::string_view bytes, char* out);

}  // namespace partload::write
