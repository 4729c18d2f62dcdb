#pragma once

#include <string>
#include <vector>

#include "cli/command.h"

namespace partload::cli {

// Calls the setters of the options whose variable is set, then those of the options in `words`,
// and returns the other words. Throws kUsage.
std::vector<std::string> ParseOptions(const Command& command,
                                      const std::vector<std::string>& words);

}  // namespace partload::cli
