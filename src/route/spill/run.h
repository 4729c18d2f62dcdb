// What the spill keeps in memory about the rows that it has on disk.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/file.h"

namespace partload::route {

// Whole Native blocks, in one place of a file.
struct Extent {
  uint64_t offset = 0;
  uint64_t bytes = 0;
  uint64_t rows = 0;
  std::string first_key;  // In a sorted run; see Gatherer::ComparableKey().
};

// Rows of one bucket from one round. They lie together, and are sorted if their key is simple.
struct Run {
  const File* file = nullptr;
  std::vector<Extent> extents;
  uint64_t rows = 0;
  uint64_t block_bytes = 0;  // As RoutedRows::bytes().

  // Reads `size` bytes of its file into `buffer`, and returns them.
  std::string_view Read(uint64_t offset, uint64_t size, std::string& buffer) const;
};

// Told of rows that have been written to the spill, and of rows that have been read back.
using SpillListener = std::function<void(uint64_t spilled_rows, uint64_t returned_rows)>;

}  // namespace partload::route
