// Moves values between a column, where they lie together, and the cells of rows.
//
// A value of 2, 4 or 8 bytes may have a smaller cell, if extending its sign gives it back. That is
// a matter of bytes alone, so it holds for any type.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace partload::route {

// Values of `size` bytes, one every `step`.
template <typename Byte>
struct Strided {
  Byte* first;
  size_t size;
  size_t step;
};

// The smallest cell that holds each of `count` values, which lie together.
size_t CellSizeFor(const char* values, size_t size, size_t count);

void CopyCells(Strided<const char> from, Strided<char> to, size_t count);

// Copies the cells of the given rows to `to`, as values of `size` bytes.
void GatherCells(Strided<const char> from, std::span<const uint32_t> rows, char* to, size_t size);

}  // namespace partload::route
