// Parquet, which is cut between row groups.
#pragma once

#include <memory>

#include "format/files/format.h"

namespace partload::format {

std::unique_ptr<Format> NewParquetFile();

}  // namespace partload::format
