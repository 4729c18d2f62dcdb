#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "build/rows/native.h"

namespace partload::build {

// Numbers the values of a LowCardinality(String) column.
class Dictionary {
 public:
  // Both read a column of `rows` values, and store a uint32_t code every `stride` bytes.
  void ReadStrings(NativeCursor& in, size_t rows, char* codes, size_t stride);
  void ReadEncoded(NativeCursor& in, size_t rows, char* codes, size_t stride);

  // Appends the Native column for these codes, which it overwrites.
  void WriteEncoded(uint32_t* codes, size_t rows, std::string& out);

  // For each code, its value's place in byte order. Valid until a value is added.
  const std::vector<uint32_t>& Ranks();

  uint64_t bytes() const { return bytes_; }

 private:
  // A short value with its length in front, padded with zeros.
  using Words = std::array<uint64_t, 3>;
  struct CacheEntry {
    Words words = {UINT64_MAX};
    uint32_t code = 0;
  };
  static constexpr int kCacheBits = 10;

  uint32_t CodeOf(std::string_view value);

  std::deque<std::string> values_;
  std::unordered_map<std::string_view, uint32_t> codes_;
  // In front of `codes_`, because it needs no branch on a value's length.
  std::vector<CacheEntry> cache_ = std::vector<CacheEntry>(1 << kCacheBits);
  std::vector<uint32_t> ranks_;
  std::vector<uint32_t> positions_;  // While writing: one more than a code's place in the block.
  uint64_t bytes_ = 0;
};

}  // namespace partload::build
