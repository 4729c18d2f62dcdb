// Finds where rows and fields end, 64 bytes at a time. The text starts at the start of a row, and
// has types::kTextPadding readable bytes behind it.
//
// A quote opens a field only at its start, or behind spaces there; elsewhere it is text, as in
// 5" nail. A row of JSON objects ends behind the closing brace.
#pragma once

#include <cstdint>
#include <string_view>

#include "format/text/text_format.h"
#include "types/buffer.h"

namespace partload::format {

struct RowEnd {
  size_t bytes = 0;    // 0 if no row ends in the text.
  uint64_t lines = 0;  // Line ends before it, quoted ones included.
};

// The end of the first row that ends at or after `least` bytes; failing that, of the last row.
RowEnd FindRowEnd(std::string_view text, const TextFormat& format, size_t least);

struct TextIndex {
  // Marks a field that has a backslash, or quotes other than one at each end.
  static constexpr uint32_t kUnusual = 1U << 31;

  // The offset of the delimiter or line end behind each field. A row of JSON is one field.
  types::Buffer<uint32_t> ends;
  types::Buffer<uint32_t> rows;     // For each row, the count of fields up to its end.
  types::Buffer<uint32_t> unusual;  // Scratch space.
  uint64_t lines = 0;               // Line ends in all the text.
  bool complete = true;             // False if it stopped at a row of more than kMostFields.
};

// Indexes the whole rows of `text`, which is below 2 GiB.
void IndexText(std::string_view text, const TextFormat& format, TextIndex& index);

}  // namespace partload::format
