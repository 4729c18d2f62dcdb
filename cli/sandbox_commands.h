#pragma once

#include "cli/command.h"

namespace partload::cli {

Command SandboxCommand();
Command LocalCommand();

}  // namespace partload::cli
