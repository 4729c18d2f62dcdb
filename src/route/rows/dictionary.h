#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/native.h"

namespace partload::route {

// Numbers the values of a LowCardinality(String) column.
class Dictionary {
 public:
  // Both read a column with a value for each of `codes`.
  void ReadStrings(NativeCursor& in, std::span<uint32_t> codes);
  void ReadEncoded(NativeCursor& in, std::span<uint32_t> codes);

  // Appends the Native column for these codes, which it overwrites. `positions` is scratch space,
  // all zeros before and after.
  void WriteEncoded(std::span<uint32_t> codes, std::vector<uint32_t>& positions,
                    std::string& out) const;

  const std::string& value(uint32_t code) const { return values_[code]; }

  void Rank();
  // For each code, its value's place in byte order, as of the last Rank().
  const std::vector<uint32_t>& ranks() const { return ranks_; }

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
  uint64_t bytes_ = 0;
};

}  // namespace partload::route
