// Avro's container files, whose blocks are joined as they stream by.
#pragma once

#include <memory>

#include "format/files/format.h"

namespace partload::format {

std::unique_ptr<Format> NewAvroFile();

}  // namespace partload::format
