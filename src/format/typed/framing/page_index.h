#pragma once

#include <cstdint>
#include <string>

#include "base/file.h"

namespace partload::format {

// A Parquet OffsetIndex for the column chunk that lies from `begin` to `end` in `file`. With one,
// the engine reads the chunk page by page, and without one it holds all of it in memory. Empty if
// the pages are damaged, or do not have exactly one value for each of the `rows`.
std::string IndexPages(const File& file, uint64_t begin, uint64_t end, uint64_t rows);

}  // namespace partload::format
