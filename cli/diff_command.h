#pragma once

#include "cli/command.h"

namespace partload::cli {

Command DiffCommand();

}  // namespace partload::cli
