#pragma once

#include <string>
#include <vector>

#include "cli/command.h"

namespace partload::cli {

// Calls the setters of the options in `words`, then those of absent options whose variable is set,
// and returns the other words. Throws kUsage.
std::vector<std::string> ParseOptions(const Command& command,
                                      const std::vector<std::string>& words);

}  // namespace partload::cli
