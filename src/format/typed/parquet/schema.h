// The columns of a Parquet file that hold one plain value in each row.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "types/block.h"

namespace partload::format {

struct FlatColumn {
  // How a value lies in a page of the PLAIN encoding.
  enum class Storage {
    kBit,
    kInt32,
    kUInt32,
    kInt64,      // Or UInt64.
    kInt96,      // Nanoseconds of the day, and a Julian day.
    kBigEndian,  // A signed integer of `size` bytes.
    kFloat,      // Of `size` bytes.
    kString,
  };

  size_t chunk = 0;  // Its place among a row group's.
  Storage storage = Storage::kString;
  size_t size = 0;
  bool optional = false;  // Its pages say which values are NULL.
};

// One for each of the `described` columns. It is empty unless the column is flat, and the file's
// schema gives it the type that the engine has described.
std::vector<std::optional<FlatColumn>> FlatColumnsOf(std::string_view schema,
                                                     const std::vector<types::Field>& described);

}  // namespace partload::format
