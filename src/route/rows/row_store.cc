#include "route/rows/row_store.h"

#include <sys/mman.h>

#include <algorithm>

#include "base/units.h"

namespace partload::route {
namespace {

constexpr size_t kTileBytes = 16 * kKiB;

// In a row, an array has its length; in a block, where it ends.
void OffsetsToLengths(char* values, size_t count) {
  uint64_t previous = 0;
  for (char* at = values; at < values + count * 8; at += 8) {
    const auto end = Load<uint64_t>(at);
    Store(at, end - previous);
    previous = end;
  }
}

}  // namespace

RowStore::RowStore(const RowLayout& layout, uint64_t capacity, size_t bytes_beside_row)
    : RowStore(layout, Mapping(capacity + kOverrun), bytes_beside_row) {}

RowStore::RowStore(const RowLayout& layout, Mapping mapping, size_t bytes_beside_row)
    : layout_(layout),
      capacity_(mapping.size() - kOverrun),
      bytes_beside_row_(bytes_beside_row),
      mapping_(std::move(mapping)),
      memory_(mapping_.data()),
      heap_start_(capacity_),
      cells_(layout.value_sizes.size()),
      values_(cells_.size()),
      made_(cells_.size()),
      ends_(layout.streams.size()) {
  PARTLOAD_CHECK(capacity_ <= kMostBytes);
}

Mapping RowStore::TakeMapping() {
  if (touching_.valid()) touching_.wait();
  return std::move(mapping_);
}

void RowStore::Clear() {
  rows_ = moved_bytes_ = longest_row_bytes_ = 0;
  heap_start_ = capacity_;
  dictionaries_.clear();
}

uint64_t RowStore::BytesWithWidth(size_t width) const {
  uint64_t bytes = rows_ * (width + bytes_beside_row_) + (capacity_ - heap_start_);
  for (const auto& [stream, dictionary] : dictionaries_) bytes += dictionary.bytes();
  return bytes;
}

uint64_t RowStore::BytesFor(const RowLayout& layout, const types::Block& block,
                            size_t bytes_beside_row) {
  return block.rows * (layout.width + bytes_beside_row) + block.native.size();
}

size_t RowStore::tile_rows() const { return std::max<size_t>(kTileBytes / width_, 128); }

std::optional<uint64_t> RowStore::Add(NativeCursor& in, std::vector<std::string_view>& columns) {
  PARTLOAD_CHECK(in.Varint() == layout_.input.size());
  const uint64_t rows = in.Varint();
  columns.clear();
  longest_new_row_bytes_ = layout_.width;
  for (size_t given = 0; given < layout_.input.size(); ++given) {
    const char* const start = in.at();
    PARTLOAD_CHECK(in.String() == layout_.input[given].name);
    in.String();
    if (layout_.is_mask[given]) {
      if (std::memchr(in.Skip(rows), 1, rows) != nullptr) return std::nullopt;
      continue;
    }
    const size_t field = columns.size();
    for (size_t index = layout_.first_streams[field];
         rows > 0 && index < layout_.first_streams[field + 1]; ++index) {
      ReadStream(index, in, rows);
    }
    columns.emplace_back(start, in.at() - start);
  }
  if (rows == 0) return 0;
  if (!FitCells(rows)) return std::nullopt;

  for (size_t row = 0; row < rows; row += tile_rows()) {
    const size_t count = std::min(tile_rows(), rows - row);
    for (size_t cell = 0; cell < cells_.size(); ++cell) {
      const size_t size = layout_.value_sizes[cell];
      CopyCells({values_[cell] + row * size, size, size}, Cells<char>(cell, rows_ + row), count);
    }
  }
  rows_ += rows;
  TouchAhead();
  longest_row_bytes_ = std::max(longest_row_bytes_, longest_new_row_bytes_);
  return rows;
}

// The kernel clears a page when it is first touched, which would hold up the one thread that adds
// rows for as long as all its other work does.
void RowStore::TouchAhead() {
  constexpr uint64_t kStepBytes = 8 * kMiB;
  const auto step_of = [](uint64_t offset) { return offset / kStepBytes; };
  const std::pair steps(step_of(rows_ * width_), step_of(heap_start_));
  if (steps == touched_steps_ || bytes() < kStepBytes) return;
  touched_steps_ = steps;
  touching_ = std::async(std::launch::async, [this, steps] {
    for (const uint64_t step : {steps.first + 1, steps.second - 1}) {
      if (step <= steps.first || step >= steps.second) continue;
      madvise(memory_ + step * kStepBytes, kStepBytes, MADV_POPULATE_WRITE);  // Only a hint.
    }
  });
}

uint32_t* RowStore::MakeValues(size_t cell, size_t rows) {
  if (made_[cell].size() < rows) made_[cell].resize(rows);
  values_[cell] = reinterpret_cast<const char*>(made_[cell].data());
  return made_[cell].data();
}

void RowStore::ReadStream(size_t index, NativeCursor& in, size_t rows) {
  const Stream& stream = layout_.streams[index];
  if (stream.indirect()) {
    ReadIndirect(index, in, rows);
  } else if (stream.kind == Stream::Kind::kPlainDictionary) {
    dictionaries_[index].ReadStrings(in, {MakeValues(stream.cell, rows), rows});
  } else if (stream.kind == Stream::Kind::kEncodedDictionary) {
    dictionaries_[index].ReadEncoded(in, {MakeValues(stream.cell, rows), rows});
  } else {
    values_[stream.cell] = in.Skip(rows * stream.size);
  }
}

void RowStore::ReadIndirect(size_t index, NativeCursor& in, size_t rows) {
  const Stream& stream = layout_.streams[index];
  const uint64_t* const value_ends = stream.parent < 0 ? nullptr : ends_[stream.parent].data();
  const char* const source = in.at();
  uint32_t* const starts = MakeValues(stream.cell, rows);
  uint32_t* const sizes = MakeValues(stream.cell + 1, rows);

  NativeCursor cursor = in;  // A copy stays in registers.
  uint64_t values = 0;
  for (size_t row = 0; row < rows; ++row) {
    const char* const start = cursor.at();
    const uint64_t end = value_ends == nullptr ? row + 1 : value_ends[row];
    if (stream.kind == Stream::Kind::kStrings) {
      for (; values < end; ++values) cursor.String();
    } else {
      cursor.Skip((end - values) * stream.size);
      values = end;
    }
    sizes[row] = cursor.at() - start;
  }
  in = cursor;

  const size_t size = in.at() - source;
  PARTLOAD_CHECK(rows_ * width_ + size <= heap_start_);
  heap_start_ -= size;
  std::memcpy(memory_ + heap_start_, source, size);
  auto start = static_cast<uint32_t>(heap_start_);
  uint32_t longest = 0;
  for (size_t row = 0; row < rows; ++row) {
    starts[row] = start;
    start += sizes[row];
    longest = std::max(longest, sizes[row]);
  }
  longest_new_row_bytes_ += longest;
  if (stream.kind != Stream::Kind::kOffsets) return;

  ends_[index].resize(rows);
  for (size_t row = 0; row < rows; ++row) {
    const uint64_t arrays = value_ends == nullptr ? row + 1 : value_ends[row];
    ends_[index][row] = arrays == 0 ? 0 : Load<uint64_t>(source + (arrays - 1) * 8);
  }
  OffsetsToLengths(memory_ + heap_start_, values);
}

// Makes each cell large enough for the new rows' values, and sees that the rows then have room.
bool RowStore::FitCells(size_t rows) {
  // Input whose cells grew one after another would otherwise move every row for each of them.
  const bool restless = moved_bytes_ > capacity_;
  std::vector<Cell> cells = cells_;
  size_t width = 0;
  for (size_t cell = 0; cell < cells.size(); ++cell) {
    const size_t full = layout_.value_sizes[cell];
    size_t& size = cells[cell].size;
    if (size < full)
      size = restless ? full : std::max(size, CellSizeFor(values_[cell], full, rows));
    cells[cell].place = width;
    width += size;
  }
  const uint64_t needed = (rows_ + rows) * width;
  if (width == width_) return needed <= heap_start_;
  if (needed + (rows_ + rows) * bytes_beside_row_ > heap_start_) return false;

  // From the last row to the first, so that none is overwritten before it has moved.
  std::vector<char> tile;
  for (uint64_t end = rows_; end > 0;) {
    const size_t count = std::min<uint64_t>(tile_rows(), end);
    end -= count;
    tile.assign(memory_ + end * width_, memory_ + (end + count) * width_);
    for (size_t cell = 0; cell < cells.size(); ++cell) {
      CopyCells({tile.data() + cells_[cell].place, cells_[cell].size, width_},
                {memory_ + end * width + cells[cell].place, cells[cell].size, width}, count);
    }
  }
  moved_bytes_ += rows_ * width;
  cells_ = std::move(cells);
  width_ = width;
  return true;
}

void RowStore::RankDictionaries() {
  for (const RowLayout::SortColumn& column : layout_.sorting_key) {
    if (layout_.streams[column.stream].dictionary()) dictionaries_[column.stream].Rank();
  }
}

size_t RowStore::RowsWithin(std::span<const uint32_t> rows, uint64_t bytes) const {
  // Sorting takes memory for each row too.
  uint64_t row_bytes = layout_.width + 8 * layout_.sorting_key.size();
  // A block carries the dictionary values that its rows use.
  for (const auto& [stream, dictionary] : dictionaries_) row_bytes += dictionary.bytes() / rows_;
  const size_t most = std::clamp<size_t>(bytes / row_bytes, 1, rows.size());
  if (most * longest_row_bytes_ <= bytes) return most;
  std::vector<uint32_t> sizes(tile_rows());
  std::vector<uint64_t> totals;
  uint64_t total = 0;
  for (size_t first = 0; first < most; first += sizes.size()) {
    const auto tile = rows.subspan(first, std::min(sizes.size(), most - first));
    totals.assign(tile.size(), layout_.width);
    for (const Stream& stream : layout_.streams) {
      if (!stream.indirect()) continue;
      GatherCells(cells(stream.cell + 1), tile, reinterpret_cast<char*>(sizes.data()), 4);
      for (size_t at = 0; at < tile.size(); ++at) totals[at] += sizes[at];
    }
    for (size_t at = 0; at < tile.size(); ++at) {
      total += totals[at];
      if (total > bytes) return std::max<size_t>(first + at, 1);
    }
  }
  return most;
}

}  // namespace partload::route
