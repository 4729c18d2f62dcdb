// CSV, TSV and JSON, which are cut between rows.
#pragma once

#include <memory>

#include "format/files/format.h"

namespace partload::format {

std::unique_ptr<Format> NewTextFile();

}  // namespace partload::format
