#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace partload::route {

// Sorts rows by several unsigned keys, and keeps equal rows in order. Reuses its memory.
class RadixSorter {
 public:
  // keys[c][i] belongs to rows[i], and keys[0] matters most.
  void Sort(const std::vector<std::vector<uint64_t>>& keys, std::span<uint32_t> rows);

 private:
  void SortByHighBits(int low, int high);

  std::vector<uint64_t> items_;  // Some bits of the keys, above the row's position.
  std::vector<uint64_t> spare_;
};

}  // namespace partload::route
