// ORC, which is read a whole file at a time.
#pragma once

#include <memory>

#include "format/files/format.h"

namespace partload::format {

std::unique_ptr<Format> NewOrcFile();

}  // namespace partload::format
