#include "route/rows/gatherer.h"

#include <algorithm>

#include "base/units.h"

namespace partload::route {
namespace {

constexpr size_t kPieceBytes = kMiB;
constexpr size_t kLineBytes = 64;

// GCC finds that a function which only prefetches does nothing, and would drop the call.
[[gnu::always_inline]] inline void Prefetch(Strided<const char> cells,
                                            std::span<const uint32_t> rows) {
  for (const uint32_t row : rows) {
    const char* const cell = cells.first + row * cells.step;
    for (size_t at = 0; at < cells.size; at += kLineBytes) __builtin_prefetch(cell + at);
    __builtin_prefetch(cell + cells.size - 1);
  }
}

void LengthsToOffsets(char* values, size_t count) {
  uint64_t end = 0;
  for (char* at = values; at < values + count * 8; at += 8) Store(at, end += Load<uint64_t>(at));
}

// Turns the values of an integer type into unsigned ones that compare in the same way.
struct UnsignedOrder {
  UnsignedOrder(size_t size, bool is_signed)
      : mask(UINT64_MAX >> (64 - 8 * size)), sign(is_signed ? mask - (mask >> 1) : 0) {}
  uint64_t Of(uint64_t value) const { return (value & mask) ^ sign; }

  uint64_t mask;
  uint64_t sign;
};

}  // namespace

Gatherer::Gatherer(const RowStore& store)
    : store_(store),
      layout_(store.layout()),
      keys_(layout_.sorting_key.size()),
      outputs_(layout_.streams.size()),
      encoded_(layout_.streams.size()) {}

void Gatherer::Sort(std::span<uint32_t> rows) {
  if (keys_.empty()) return;
  for (std::vector<uint64_t>& keys : keys_) keys.resize(rows.size());
  const size_t tile_rows = store_.tile_rows();
  for (size_t at = 0; at < rows.size(); at += tile_rows) {
    const auto tile = rows.subspan(at, std::min(tile_rows, rows.size() - at));
    for (size_t column = 0; column < keys_.size(); ++column) {
      const Stream& stream = layout_.streams[layout_.sorting_key[column].stream];
      if (column == 0) Prefetch(store_.cells(stream.cell), tile);
      GatherCells(store_.cells(stream.cell), tile, reinterpret_cast<char*>(&keys_[column][at]), 8);
    }
  }
  for (size_t column = 0; column < keys_.size(); ++column) {
    const auto [index, is_signed] = layout_.sorting_key[column];
    const Stream& stream = layout_.streams[index];
    if (stream.dictionary()) {
      const std::vector<uint32_t>& ranks = store_.dictionary(index).ranks();
      for (uint64_t& key : keys_[column]) key = ranks[key];
      continue;
    }
    const UnsignedOrder order(stream.size, is_signed);
    for (uint64_t& key : keys_[column]) key = order.Of(key);
  }
  sorter_.Sort(keys_, rows);
}

uint64_t Gatherer::CellOf(size_t stream, uint32_t row) const {
  uint64_t value = 0;
  GatherCells(store_.cells(layout_.streams[stream].cell), {&row, 1},
              reinterpret_cast<char*>(&value), sizeof(value));
  return value;
}

std::string Gatherer::KeyValues(uint32_t row) const {
  std::string values;
  for (const auto [index, is_signed] : layout_.sorting_key) {
    const uint64_t value = CellOf(index, row);
    if (layout_.streams[index].dictionary()) {
      PutString(values, store_.dictionary(index).value(value));
    } else {
      values.append(reinterpret_cast<const char*>(&value), layout_.streams[index].size);
    }
  }
  return values;
}

std::string Gatherer::ComparableKey(uint32_t row) const {
  std::string key;
  for (const auto [index, is_signed] : layout_.sorting_key) {
    const Stream& stream = layout_.streams[index];
    if (stream.dictionary()) {
      // A string ends in two zeros, so one of its own is followed by a 1.
      for (const char byte : store_.dictionary(index).value(CellOf(index, row))) {
        key += byte;
        if (byte == 0) key += '\1';
      }
      key.append(2, 0);
      continue;
    }
    const uint64_t value = UnsignedOrder(stream.size, is_signed).Of(CellOf(index, row));
    for (size_t byte = stream.size; byte > 0; --byte) {
      key += static_cast<char>(value >> (8 * (byte - 1)));
    }
  }
  return key;
}

void Gatherer::GatherTile(std::span<const uint32_t> rows) {
  constexpr size_t kOverrun = RowStore::kOverrun;
  const size_t count = rows.size();
  const char* const heap = store_.heap();
  Prefetch(store_.whole_rows(), rows);

  // The indirect bytes arrive while the direct ones are copied.
  uint32_t* starts = extents_.data();
  for (size_t index = 0; index < outputs_.size(); ++index) {
    const Stream& stream = layout_.streams[index];
    if (!stream.indirect()) continue;
    uint32_t* const sizes = starts + count;
    GatherCells(store_.cells(stream.cell), rows, reinterpret_cast<char*>(starts), 4);
    GatherCells(store_.cells(stream.cell + 1), rows, reinterpret_cast<char*>(sizes), 4);
    size_t total = 0;
    for (size_t at = 0; at < count; ++at) {
      __builtin_prefetch(heap + starts[at]);
      __builtin_prefetch(heap + starts[at] + kOverrun - 1);
      total += sizes[at];
    }
    outputs_[index].Room(total + kOverrun);
    starts += 2 * count;
  }
  for (size_t index = 0; index < outputs_.size(); ++index) {
    const Stream& stream = layout_.streams[index];
    if (stream.indirect()) continue;
    types::Bytes& output = outputs_[index];
    GatherCells(store_.cells(stream.cell), rows, output.Room(count * stream.size), stream.size);
    output.Resize(output.size() + count * stream.size);
  }
  starts = extents_.data();
  for (size_t index = 0; index < outputs_.size(); ++index) {
    if (!layout_.streams[index].indirect()) continue;
    types::Bytes& output = outputs_[index];
    char* to = output.data() + output.size();
    for (size_t at = 0; at < count; ++at) {
      const uint32_t size = starts[count + at];
      if (size <= kOverrun) {
        std::memcpy(to, heap + starts[at], kOverrun);
      } else {
        std::memcpy(to, heap + starts[at], size);
      }
      to += size;
    }
    output.Resize(to - output.data());
    starts += 2 * count;
  }
}

void Gatherer::Gather(std::span<const uint32_t> rows) {
  for (types::Bytes& output : outputs_) output.Resize(0);
  const size_t tile_rows = store_.tile_rows();
  extents_.resize(2 * tile_rows * std::ranges::count_if(layout_.streams, &Stream::indirect));
  for (size_t at = 0; at < rows.size(); at += tile_rows) {
    GatherTile(rows.subspan(at, std::min(tile_rows, rows.size() - at)));
  }
  for (size_t index = 0; index < outputs_.size(); ++index) {
    if (!layout_.streams[index].dictionary()) continue;
    encoded_[index].clear();
    store_.dictionary(index).WriteEncoded(
        {reinterpret_cast<uint32_t*>(outputs_[index].data()), rows.size()}, positions_,
        encoded_[index]);
  }
}

std::string_view Gatherer::stream(size_t index) const {
  return layout_.streams[index].dictionary() ? encoded_[index] : outputs_[index].bytes();
}

void Gatherer::WriteBlock(std::span<const uint32_t> rows, const ByteSink& sink) {
  Gather(rows);
  // Each piece that the engine is given wakes a thread, so small ones are joined.
  std::string piece;
  PutVarint(piece, layout_.output.size());
  PutVarint(piece, rows.size());
  for (size_t field = 0; field < layout_.output.size(); ++field) {
    PutString(piece, layout_.output[field].name);
    PutString(piece, layout_.output[field].type);
    for (size_t index = layout_.first_streams[field]; index < layout_.first_streams[field + 1];
         ++index) {
      const std::string_view bytes = stream(index);
      if (layout_.streams[index].kind == Stream::Kind::kOffsets) {
        LengthsToOffsets(outputs_[index].data(), bytes.size() / 8);
      }
      if (bytes.size() < kPieceBytes / 4 && piece.size() < kPieceBytes) {
        piece += bytes;
        continue;
      }
      if (!piece.empty()) sink(piece, 0);
      piece.clear();
      for (size_t at = 0; at < bytes.size(); at += kPieceBytes) {
        sink(bytes.substr(at, kPieceBytes), 0);
      }
    }
  }
  sink(piece, rows.size());
}

}  // namespace partload::route
