#pragma once

#include <cstdint>
#include <span>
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

  // Orders row numbers by the layout's sorting key. Equal rows keep their order.
  void Sort(std::span<uint32_t> rows);
  void WriteBlock(std::span<const uint32_t> rows, const ByteSink& sink);

 private:
  void GatherTile(std::span<const uint32_t> rows);

  const RowStore& store_;
  const RowLayout& layout_;
  std::vector<std::vector<uint64_t>> keys_;
  RadixSorter sorter_;
  std::vector<types::Bytes> outputs_;  // For each stream.
  std::vector<uint32_t> extents_;      // For each indirect stream, a tile's starts and then sizes.
  std::vector<uint32_t> positions_;    // For the dictionaries.
};

}  // namespace partload::route
