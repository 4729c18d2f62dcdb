#pragma once

#include <string>
#include <vector>

#include "cli/command.h"

namespace partload::cli {

// Calls the setters of the options in the config file, of those whose variable is set, and of those
// in `words`, and returns the other words. Prints the file's warnings. Throws kUsage.
std::vector<std::string> ParseOptions(const Command& command,
                                      const std::vector<std::string>& words);

}  // namespace partload::cli
