// `partload run`.
#pragma once

#include "cli/command.h"

namespace partload::cli {

Command RunCommand();

}  // namespace partload::cli
