#pragma once

#include <cstdint>
#include <future>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/native.h"
#include "route/rows/cells.h"
#include "route/rows/dictionary.h"
#include "route/rows/mapping.h"
#include "route/rows/row_layout.h"
#include "types/block.h"

namespace partload::route {

// Holds Native blocks as rows, for a Gatherer to write any choice of them as a block. Picking a row
// costs one or two cache misses here; in columns it would cost one for each column. Each cell is as
// small as the values so far allow, and the rows are laid out again when one has to grow.
//
// Its const methods may be called from several threads.
class RowStore {
 public:
  static constexpr uint64_t kMostBytes = UINT32_MAX;
  // Short values are copied with a fixed length, which may run this far past their end.
  static constexpr size_t kOverrun = 64;

  // Memory is taken as it is used, up to `capacity`, of which each row also costs its owner
  // `bytes_beside_row`. The layout outlives the store.
  RowStore(const RowLayout& layout, uint64_t capacity, size_t bytes_beside_row);
  // The same in a mapping, which is kOverrun larger than the capacity.
  RowStore(const RowLayout& layout, Mapping mapping, size_t bytes_beside_row);
  RowStore(const RowStore&) = delete;
  RowStore& operator=(const RowStore&) = delete;

  // Nothing else may be called afterwards.
  Mapping TakeMapping();

  // The most capacity that these blocks can take.
  static uint64_t BytesFor(const RowLayout& layout, const types::Block& block,
                           size_t bytes_beside_row);

  // Takes the block at the cursor, for which BytesFor() must be free. Returns its rows, and sets
  // `columns` to each output column's bytes, name and type included. Returns nothing if a mask is
  // set, or if earlier rows have no room to grow; then the caller must truncate.
  std::optional<uint64_t> Add(NativeCursor& in, std::vector<std::string_view>& columns);
  void Truncate(uint64_t rows) { rows_ = rows; }
  // Forgets all rows, and keeps the memory.
  void Clear();
  // Call it between the last Add() and the first sorting.
  void RankDictionaries();

  const RowLayout& layout() const { return layout_; }
  uint64_t rows() const { return rows_; }
  uint64_t bytes() const { return BytesWithWidth(width_); }
  // About what the rows take as blocks.
  uint64_t block_bytes() const { return rows_ * layout_.width + (capacity_ - heap_start_); }
  // How many of the first rows make a block of about `bytes`; at least one.
  size_t RowsWithin(std::span<const uint32_t> rows, uint64_t bytes) const;

  // As many rows as stay in the nearest cache while all their cells are copied.
  size_t tile_rows() const;
  Strided<const char> whole_rows() const { return {memory_, width_, width_}; }
  Strided<const char> cells(size_t cell) const { return Cells<const char>(cell, 0); }
  // What the starts of an indirect stream count from.
  const char* heap() const { return memory_; }
  const Dictionary& dictionary(size_t stream) const { return dictionaries_.at(stream); }

 private:
  struct Cell {
    size_t place = 0;
    size_t size = 0;
  };

  template <typename Byte>
  Strided<Byte> Cells(size_t cell, uint64_t row) const {
    return {memory_ + row * width_ + cells_[cell].place, cells_[cell].size, width_};
  }
  uint64_t BytesWithWidth(size_t width) const;
  uint32_t* MakeValues(size_t cell, size_t rows);
  void ReadStream(size_t index, NativeCursor& in, size_t rows);
  void ReadIndirect(size_t index, NativeCursor& in, size_t rows);
  bool FitCells(size_t rows);
  void TouchAhead();

  const RowLayout& layout_;
  const uint64_t capacity_;
  const size_t bytes_beside_row_;
  Mapping mapping_;
  char* memory_;  // Rows grow from its start, and the bytes of indirect streams from its end.
  uint64_t rows_ = 0;
  uint64_t heap_start_;
  std::vector<Cell> cells_;
  size_t width_ = 0;
  uint64_t moved_bytes_ = 0;                   // To let cells grow.
  uint64_t longest_row_bytes_ = 0;             // Or more.
  std::map<size_t, Dictionary> dictionaries_;  // By stream.
  std::pair<uint64_t, uint64_t> touched_steps_;
  std::future<void> touching_;  // It ends before the mapping does.

  // Of the block that is being added.
  uint64_t longest_new_row_bytes_ = 0;
  std::vector<const char*> values_;          // For each cell, in the block or in `made_`.
  std::vector<std::vector<uint32_t>> made_;  // For each cell.
  std::vector<std::vector<uint64_t>>
      ends_;  // For each offsets stream, the elements up to each row's end.
};

}  // namespace partload::route
