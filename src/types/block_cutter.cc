#include "types/block_cutter.h"

#include <algorithm>
#include <cstring>

#include "base/native.h"

namespace partload::types {
namespace {

using Rows = std::span<const uint32_t>;

bool HasKnownSize(const Type& type) {
  switch (type.kind) {
    case Kind::kString:
      return true;
    case Kind::kNullable:
    case Kind::kArray:
    case Kind::kMap:
    case Kind::kTuple:
      return !type.children.empty() && std::ranges::all_of(type.children, HasKnownSize);
    case Kind::kLowCardinality:  // Inside another type, it has a prefix before the whole column.
    case Kind::kVariant:
    case Kind::kDynamic:
    case Kind::kJson:
    case Kind::kOther:
      return false;
    default:
      return type.size > 0;
  }
}

void SkipColumn(const Type& type, uint64_t count, NativeCursor& in);

// Steps over what a LowCardinality column has before its number of rows. Returns an index's size.
size_t SkipKeys(const Type& type, NativeCursor& in) {
  in.Word();
  const size_t size = size_t{1} << (in.Word() & 0xff);
  SkipColumn(type.bare(), in.Word(), in);
  return size;
}

void SkipColumn(const Type& type, uint64_t count, NativeCursor& in) {
  if (type.kind == Kind::kString) {
    NativeCursor cursor = in;  // A copy stays in registers.
    for (; count > 0; --count) cursor.String();
    in = cursor;
  } else if (type.kind == Kind::kLowCardinality) {
    const size_t size = SkipKeys(type, in);
    in.Skip(in.Word() * size);
  } else if (type.children.empty()) {
    in.Skip(count * type.size);
  } else {
    if (type.kind == Kind::kNullable) in.Skip(count);
    if ((type.kind == Kind::kArray || type.kind == Kind::kMap) && count > 0)
      count = Load<uint64_t>(in.Skip(count * 8) + (count - 1) * 8);
    for (const Type& child : type.children) SkipColumn(child, count, in);
  }
}

template <size_t kSize>
void PickEach(const char* from, size_t size, Rows rows, char* to) {
  const size_t step = kSize != 0 ? kSize : size;
  for (const uint32_t row : rows) {
    std::memcpy(to, from + row * step, step);
    to += step;
  }
}

void PickFixed(size_t size, uint64_t count, NativeCursor& in, Rows rows, Bytes& out) {
  const auto pick = size == 1   ? PickEach<1>
                    : size == 2 ? PickEach<2>
                    : size == 4 ? PickEach<4>
                    : size == 8 ? PickEach<8>
                                : PickEach<0>;
  pick(in.Skip(count * size), size, rows, out.Room(rows.size() * size));
  out.Resize(out.size() + rows.size() * size);
}

// Neighbouring rows are copied together.
void PickStrings(uint64_t count, NativeCursor& in, Rows rows, Bytes& out) {
  NativeCursor cursor = in;
  uint64_t row = 0;
  for (size_t at = 0; at < rows.size();) {
    for (; row < rows[at]; ++row) cursor.String();
    const char* const start = cursor.at();
    for (; at < rows.size() && rows[at] == row; ++at, ++row) cursor.String();
    out.Append(start, cursor.at() - start);
  }
  for (; row < count; ++row) cursor.String();
  in = cursor;
}

void PickColumn(const Type& type, uint64_t count, NativeCursor& in, Rows rows, Bytes& out) {
  if (type.kind == Kind::kString) return PickStrings(count, in, rows, out);
  if (type.kind == Kind::kLowCardinality) {
    const char* const start = in.at();
    const size_t size = SkipKeys(type, in);
    out.Append(start, in.at() - start);
    PutUInt64(rows.size(), out);
    return PickFixed(size, in.Word(), in, rows, out);
  }
  if (type.children.empty()) return PickFixed(type.size, count, in, rows, out);
  if (type.kind == Kind::kNullable) PickFixed(1, count, in, rows, out);
  std::vector<uint32_t> elements;
  if (type.kind == Kind::kArray || type.kind == Kind::kMap) {
    const char* const ends = in.Skip(count * 8);
    const auto start_of = [&](uint64_t row) {
      return row == 0 ? 0 : Load<uint64_t>(ends + (row - 1) * 8);
    };
    for (const uint32_t row : rows) {
      for (uint64_t element = start_of(row); element < start_of(row + 1); ++element)
        elements.push_back(element);
      PutUInt64(elements.size(), out);
    }
    count = start_of(count);
    rows = elements;
  }
  for (const Type& child : type.children) PickColumn(child, count, in, rows, out);
}

}  // namespace

std::optional<BlockCutter> BlockCutter::For(const std::vector<Field>& fields) {
  BlockCutter cutter;
  for (const Field& field : fields) {
    const Type& type = cutter.types_.emplace_back(ParseType(field.type));
    if (!HasKnownSize(type.kind == Kind::kLowCardinality ? type.bare() : type)) return std::nullopt;
  }
  return cutter;
}

std::vector<CutBlock> BlockCutter::Cut(std::string_view native) const {
  std::vector<CutBlock> blocks;
  for (NativeCursor in(native); in.left() > 0;) {
    PARTLOAD_CHECK(in.Varint() == types_.size());
    CutBlock block{in.Varint()};
    block.columns.reserve(types_.size());
    for (const Type& type : types_) {
      const char* const start = in.at();
      in.String();
      in.String();
      if (block.rows > 0) SkipColumn(type, block.rows, in);
      block.columns.emplace_back(start, in.at());
    }
    if (block.rows > 0) blocks.push_back(std::move(block));
  }
  return blocks;
}

void BlockCutter::AppendRows(const CutBlock& block, size_t field, Rows rows, Bytes& out) const {
  const std::string_view column = block.columns[field];
  if (rows.size() == block.rows) return PutBytes(column, out);
  NativeCursor in(column);
  PutString(in.String(), out);
  PutString(in.String(), out);
  PickColumn(types_[field], block.rows, in, rows, out);
}

}  // namespace partload::types
