// Arrow's two layouts: the file, which is read whole, and the stream, whose batches are joined.
#pragma once

#include <memory>

#include "format/files/format.h"

namespace partload::format {

std::unique_ptr<Format> NewArrowFile();
std::unique_ptr<Format> NewArrowStreamFile();

}  // namespace partload::format
