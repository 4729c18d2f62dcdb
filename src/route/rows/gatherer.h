#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "route/routed.h"
#include "route/rows/radix_sort.h"
#include "route/rows/row_store.h"
#include "types/buffer.h"

namespace partload::route {

// Makes Native blocks of a store's rows, and keeps its memory from one to the next. Several may
// work on one store at once, each on a thread of its own.
class Gatherer {
 public:
  explicit Gatherer(const RowStore& store);

  const RowStore& store() const { return store_; }

  // Orders row numbers by the layout's sorting key. Equal rows keep their order.
  void Sort(std::span<uint32_t> rows);
  // The memory that Sort() takes for each row.
  static size_t SortBytesOfRow(const RowLayout& layout) {
    return 16 + 8 * layout.sorting_key.size();
  }

  // A row's sorting key: as RowBinary, and as bytes that compare as the keys do in any store.
  std::string KeyValues(uint32_t row) const;
  std::string ComparableKey(uint32_t row) const;

  void WriteBlock(std::span<const uint32_t> rows, const ByteSink& sink);

  // After Gather(), each of the layout's streams is as in a Native block of those rows, except that
  // arrays have lengths in place of offsets.
  void Gather(std::span<const uint32_t> rows);
  std::string_view stream(size_t index) const;

 private:
  void GatherTile(std::span<const uint32_t> rows);
  // The value or the code, with its sign extended.
  uint64_t CellOf(size_t stream, uint32_t row) const;

  const RowStore& store_;
  const RowLayout& layout_;
  std::vector<std::vector<uint64_t>> keys_;
  RadixSorter sorter_;
  std::vector<types::Bytes> outputs_;  // For each stream.
  std::vector<std::string> encoded_;   // For each stream that is a dictionary.
  std::vector<uint32_t> extents_;      // For each indirect stream, a tile's starts and then sizes.
  std::vector<uint32_t> positions_;    // For the dictionaries.
};

}  // namespace partload::route
