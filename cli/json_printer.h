// Pieces of --json's output that more than one command prints.
#pragma once

#include "cli/json_line.h"
#include "job/events.h"

namespace partload::cli {

// The last line of every command. `status` replaces "loaded" for commands that load nothing.
// The fields of `more` come last.
void PrintSummary(const job::Summary& summary, std::string_view status = "",
                  const Json& more = Json::object());

}  // namespace partload::cli
