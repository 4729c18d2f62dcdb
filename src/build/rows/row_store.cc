#include "build/rows/row_store.h"

#include <sys/mman.h>

#include <algorithm>

#include "base/units.h"

namespace partload::build {
namespace {

constexpr size_t kTileBytes = 16 * kKiB;
constexpr size_t kPieceBytes = kMiB;
constexpr size_t kLineBytes = 64;
constexpr size_t kPrefetchRows = 16;
// Short values are copied with a fixed length, which may run this far past their end.
constexpr size_t kOverrun = 64;

template <size_t kSize>
void CopyCellsOf(const char* from, size_t from_step, char* to, size_t to_step, size_t count) {
#pragma GCC unroll 4
  for (size_t at = 0; at < count; ++at)
    std::memcpy(to + at * to_step, from + at * from_step, kSize);
}

void CopyCells(size_t size, const char* from, size_t from_step, char* to, size_t to_step,
               size_t count) {
  switch (size) {
    case 1:
      return CopyCellsOf<1>(from, from_step, to, to_step, count);
    case 2:
      return CopyCellsOf<2>(from, from_step, to, to_step, count);
    case 4:
      return CopyCellsOf<4>(from, from_step, to, to_step, count);
    case 8:
      return CopyCellsOf<8>(from, from_step, to, to_step, count);
    case 16:
      return CopyCellsOf<16>(from, from_step, to, to_step, count);
    default:
      for (size_t at = 0; at < count; ++at)
        std::memcpy(to + at * to_step, from + at * from_step, size);
  }
}

template <size_t kSize>
void GatherCellsOf(const char* first, size_t width, std::span<const uint32_t> rows, char* to) {
  const size_t count = rows.size();
  const uint32_t* const numbers = rows.data();
#pragma GCC unroll 4
  for (size_t at = 0; at < count; ++at) {
    std::memcpy(to + at * kSize, first + numbers[at] * width, kSize);
  }
}

void GatherCells(size_t size, const char* first, size_t width, std::span<const uint32_t> rows,
                 char* to) {
  switch (size) {
    case 1:
      return GatherCellsOf<1>(first, width, rows, to);
    case 2:
      return GatherCellsOf<2>(first, width, rows, to);
    case 4:
      return GatherCellsOf<4>(first, width, rows, to);
    case 8:
      return GatherCellsOf<8>(first, width, rows, to);
    case 16:
      return GatherCellsOf<16>(first, width, rows, to);
    default:
      for (const uint32_t row : rows) to = std::copy_n(first + row * width, size, to);
  }
}

// In a row, an array has its length; in a block, where it ends.
void OffsetsToLengths(char* values, size_t count) {
  uint64_t previous = 0;
  for (char* at = values; at < values + count * 8; at += 8) {
    const auto end = Load<uint64_t>(at);
    Store(at, end - previous);
    previous = end;
  }
}

void LengthsToOffsets(char* values, size_t count) {
  uint64_t end = 0;
  for (char* at = values; at < values + count * 8; at += 8) Store(at, end += Load<uint64_t>(at));
}

}  // namespace

RowStore::RowStore(const RowLayout& layout, uint64_t capacity)
    : layout_(layout),
      tile_rows_(std::max<size_t>(kTileBytes / layout.width, 32)),
      capacity_(capacity + kOverrun),
      heap_start_(capacity),
      ends_(layout.streams.size()),
      outputs_(layout.streams.size()),
      keys_(layout.sorting_key.size()) {
  PARTLOAD_CHECK(capacity <= kMostBytes);
  void* const memory = mmap(nullptr, capacity_, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) throw SystemError("cannot reserve memory for rows");
  madvise(memory, capacity_, MADV_HUGEPAGE);  // Only a hint.
  memory_ = static_cast<char*>(memory);
}

RowStore::~RowStore() { munmap(memory_, capacity_); }

uint64_t RowStore::bytes() const {
  uint64_t bytes = rows_ * layout_.width + (capacity_ - heap_start_);
  for (const auto& [stream, dictionary] : dictionaries_) bytes += dictionary.bytes();
  return bytes;
}

uint64_t RowStore::BytesFor(const RowLayout& layout, const types::Block& block) {
  return block.rows * layout.width + block.native.size();
}

std::optional<uint64_t> RowStore::Add(NativeCursor& in, std::vector<std::string_view>& columns) {
  PARTLOAD_CHECK(in.Varint() == layout_.input.size());
  const uint64_t rows = in.Varint();
  PARTLOAD_CHECK(rows <= (heap_start_ - rows_ * layout_.width) / layout_.width);
  char* const first = memory_ + rows_ * layout_.width;
  rows_ += rows;
  std::vector<const char*> fixed(layout_.streams.size());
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
      const Stream& stream = layout_.streams[index];
      if (stream.indirect()) {
        AddIndirect(index, in, rows, first + stream.place);
      } else if (stream.kind == Stream::Kind::kPlainDictionary) {
        dictionaries_[index].ReadStrings(in, rows, first + stream.place, layout_.width);
      } else if (stream.kind == Stream::Kind::kEncodedDictionary) {
        dictionaries_[index].ReadEncoded(in, rows, first + stream.place, layout_.width);
      } else {
        fixed[index] = in.Skip(rows * stream.size);
      }
    }
    columns.emplace_back(start, in.at() - start);
  }
  AddFixed(fixed, rows, first);
  longest_row_bytes_ = std::max(longest_row_bytes_, longest_new_row_bytes_);
  return rows;
}

void RowStore::AddFixed(const std::vector<const char*>& sources, size_t rows, char* first) {
  for (size_t row = 0; row < rows; row += tile_rows_) {
    for (size_t index = 0; index < sources.size(); ++index) {
      if (sources[index] == nullptr) continue;
      const Stream& stream = layout_.streams[index];
      CopyCells(stream.size, sources[index] + row * stream.size, stream.size,
                first + row * layout_.width + stream.place, layout_.width,
                std::min(tile_rows_, rows - row));
    }
  }
}

void RowStore::AddIndirect(size_t index, NativeCursor& in, size_t rows, char* cells) {
  const Stream& stream = layout_.streams[index];
  const uint64_t* const value_ends = stream.parent < 0 ? nullptr : ends_[stream.parent].data();
  const char* const source = in.at();
  const size_t width = layout_.width;

  // Where the stream will lie depends on its size, so cells count from its start for now.
  NativeCursor cursor = in;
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
    Store(cells + row * width, Extent{static_cast<uint32_t>(start - source),
                                      static_cast<uint32_t>(cursor.at() - start)});
  }
  in = cursor;

  const size_t size = in.at() - source;
  PARTLOAD_CHECK(rows_ * width + size <= heap_start_);
  heap_start_ -= size;
  std::memcpy(memory_ + heap_start_, source, size);
  const auto shift = static_cast<uint32_t>(heap_start_);
  uint32_t longest = 0;
  for (size_t row = 0; row < rows; ++row) {
    const auto extent = Load<Extent>(cells + row * width);
    Store(cells + row * width, Extent{extent.start + shift, extent.size});
    longest = std::max(longest, extent.size);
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

void RowStore::Prefetch(uint32_t number) const {
  const char* const row = Row(number);
  for (size_t at = 0; at < layout_.width; at += kLineBytes) __builtin_prefetch(row + at);
  __builtin_prefetch(row + layout_.width - 1);
}

void RowStore::Sort(std::span<uint32_t> rows) {
  for (size_t column = 0; column < keys_.size(); ++column) {
    const auto [index, is_signed] = layout_.sorting_key[column];
    const Stream& stream = layout_.streams[index];
    const uint64_t mask = UINT64_MAX >> (64 - 8 * stream.size);
    const uint64_t sign = is_signed ? mask - (mask >> 1) : 0;
    const char* const cells = memory_ + stream.place;
    const size_t width = layout_.width;
    keys_[column].resize(rows.size());
    uint64_t* const keys = keys_[column].data();
    for (size_t at = 0; at < rows.size(); ++at) {
      __builtin_prefetch(cells + rows[std::min(at + 2 * kPrefetchRows, rows.size() - 1)] * width);
      keys[at] = (Load<uint64_t>(cells + rows[at] * width) & mask) ^ sign;
    }
    if (!stream.dictionary()) continue;
    const std::vector<uint32_t>& ranks = dictionaries_[index].Ranks();
    for (uint64_t& key : keys_[column]) key = ranks[key];
  }
  sorter_.Sort(keys_, rows);
}

size_t RowStore::RowsWithin(std::span<const uint32_t> rows, uint64_t bytes) const {
  // Sorting takes memory for each row too.
  const size_t most =
      std::clamp<size_t>(bytes / (layout_.width + 8 * keys_.size()), 1, rows.size());
  if (most * longest_row_bytes_ <= bytes) return most;
  uint64_t total = 0;
  for (size_t at = 0; at < most; ++at) {
    total += layout_.width;
    for (const Stream& stream : layout_.streams) {
      if (stream.indirect()) total += Load<Extent>(Row(rows[at]) + stream.place).size;
    }
    if (total > bytes) return std::max<size_t>(at, 1);
  }
  return most;
}

void RowStore::GatherTile(std::span<const uint32_t> rows) {
  const size_t width = layout_.width;
  // The indirect bytes arrive while the direct ones are copied.
  for (size_t index = 0; index < outputs_.size(); ++index) {
    const Stream& stream = layout_.streams[index];
    Output& output = outputs_[index];
    size_t size = rows.size() * stream.size;
    if (stream.indirect()) {
      size = 0;
      for (const uint32_t row : rows) {
        const auto extent = Load<Extent>(memory_ + row * width + stream.place);
        __builtin_prefetch(memory_ + extent.start);
        __builtin_prefetch(memory_ + extent.start + kOverrun - 1);
        size += extent.size;
      }
    }
    const size_t needed = output.used + size + kOverrun;
    if (needed > output.bytes.size()) output.bytes.resize(needed + needed / 4);
  }
  for (size_t index = 0; index < outputs_.size(); ++index) {
    const Stream& stream = layout_.streams[index];
    if (stream.indirect()) continue;
    Output& output = outputs_[index];
    GatherCells(stream.size, memory_ + stream.place, width, rows, &output.bytes[output.used]);
    output.used += rows.size() * stream.size;
  }
  for (size_t index = 0; index < outputs_.size(); ++index) {
    const Stream& stream = layout_.streams[index];
    if (!stream.indirect()) continue;
    Output& output = outputs_[index];
    const char* const memory = memory_;
    const char* const cells = memory + stream.place;
    char* to = &output.bytes[output.used];
    for (const uint32_t row : rows) {
      const auto extent = Load<Extent>(cells + row * width);
      if (extent.size <= kOverrun) {
        std::memcpy(to, memory + extent.start, kOverrun);
      } else {
        std::memcpy(to, memory + extent.start, extent.size);
      }
      to += extent.size;
    }
    output.used = to - output.bytes.data();
  }
}

void RowStore::WriteBlock(std::span<const uint32_t> rows, const ByteSink& sink) {
  for (Output& output : outputs_) output.used = 0;
  for (size_t at = 0; at < rows.size(); at += tile_rows_) {
    const auto tile = rows.subspan(at, std::min(tile_rows_, rows.size() - at));
    for (const uint32_t row : tile) Prefetch(row);
    GatherTile(tile);
  }

  // Each piece that the engine is given wakes a thread, so small ones are joined.
  std::string piece;
  PutVarint(piece, layout_.output.size());
  PutVarint(piece, rows.size());
  for (size_t field = 0; field < layout_.output.size(); ++field) {
    PutString(piece, layout_.output[field].name);
    PutString(piece, layout_.output[field].type);
    for (size_t index = layout_.first_streams[field]; index < layout_.first_streams[field + 1];
         ++index) {
      const Stream& stream = layout_.streams[index];
      char* const bytes = outputs_[index].bytes.data();
      const size_t size = outputs_[index].used;
      if (stream.kind == Stream::Kind::kOffsets) LengthsToOffsets(bytes, size / 8);
      if (stream.dictionary()) {
        dictionaries_[index].WriteEncoded(reinterpret_cast<uint32_t*>(bytes), rows.size(), piece);
      } else if (size < kPieceBytes / 4 && piece.size() < kPieceBytes) {
        piece.append(bytes, size);
      } else {
        if (!piece.empty()) sink(piece, 0);
        piece.clear();
        for (size_t at = 0; at < size; at += kPieceBytes) {
          sink({bytes + at, std::min(kPieceBytes, size - at)}, 0);
        }
      }
    }
  }
  sink(piece, rows.size());
}

}  // namespace partload::build
