#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "build/routed.h"
#include "build/rows/dictionary.h"
#include "build/rows/native.h"
#include "build/rows/radix_sort.h"
#include "build/rows/row_layout.h"

namespace partload::build {

// Holds Native blocks as rows, and writes any choice of them as a block. Picking a row costs one or
// two cache misses here; in columns it would cost one for each column.
class RowStore {
 public:
  static constexpr uint64_t kMostBytes = UINT32_MAX;

  // Memory is taken as it is used, up to `capacity`. The layout outlives the store.
  RowStore(const RowLayout& layout, uint64_t capacity);
  RowStore(const RowStore&) = delete;
  RowStore& operator=(const RowStore&) = delete;
  ~RowStore();

  uint64_t rows() const { return rows_; }
  uint64_t bytes() const;
  // The most capacity that these blocks can take.
  static uint64_t BytesFor(const RowLayout& layout, const types::Block& block);

  // Takes the block at the cursor. Returns its rows, and sets `columns` to each output column's
  // bytes, name and type included. Returns nothing if a mask is set; then the caller must truncate.
  std::optional<uint64_t> Add(NativeCursor& in, std::vector<std::string_view>& columns);
  void Truncate(uint64_t rows) { rows_ = rows; }

  // Orders row numbers by the layout's sorting key. Equal rows keep their order.
  void Sort(std::span<uint32_t> rows);
  // How many of the first rows make up about `bytes`; at least one.
  size_t RowsWithin(std::span<const uint32_t> rows, uint64_t bytes) const;
  void WriteBlock(std::span<const uint32_t> rows, const ByteSink& sink);

 private:
  // What the cell of an indirect stream holds.
  struct Extent {
    uint32_t start;
    uint32_t size;
  };

  const char* Row(uint32_t number) const { return memory_ + number * layout_.width; }
  void Prefetch(uint32_t number) const;
  void AddIndirect(size_t index, NativeCursor& in, size_t rows, char* cells);
  void AddFixed(const std::vector<const char*>& sources, size_t rows, char* first);
  void GatherTile(std::span<const uint32_t> rows);

  const RowLayout& layout_;
  const size_t tile_rows_;  // As many as stay in the nearest cache while all columns are copied.
  const uint64_t capacity_;
  char* memory_;  // Rows grow from its start, and the bytes of indirect streams from its end.
  uint64_t rows_ = 0;
  uint64_t heap_start_;
  uint64_t longest_row_bytes_ = 0;             // Or more.
  uint64_t longest_new_row_bytes_ = 0;         // The same, in the block that is being added.
  std::map<size_t, Dictionary> dictionaries_;  // By stream.

  // While a block is added: for each offsets stream, how many elements precede each row's end.
  std::vector<std::vector<uint64_t>> ends_;
  // While one is written: each stream's bytes.
  struct Output {
    std::vector<char> bytes;
    size_t used = 0;
  };
  std::vector<Output> outputs_;
  std::vector<std::vector<uint64_t>> keys_;
  RadixSorter sorter_;
};

}  // namespace partload::build
