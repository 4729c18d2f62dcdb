// Pieces of --json's output that more than one command prints.
#pragma once

#include "cli/json_line.h"
#include "job/events.h"

namespace partload::cli {

// The last line of every command. `status` replaces "loaded" for commands that load nothing.
JsonLine SummaryJson(const job::Summary& summary, std::string_view status = "");

}  // namespace partload::cli
