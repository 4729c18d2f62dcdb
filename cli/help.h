#pragma once

#include <string>
#include <vector>

#include "cli/command.h"

namespace partload::cli {

// What `partload --help` and `partload COMMAND --help` print, within 80 columns.
std::string Overview(const std::vector<Command>& commands);
std::string Help(const Command& command);

// Such as "-h, --host H:PORT".
std::string OptionSynopsis(const Option& option);
// Its help, with its choices and its variable.
std::string OptionDescription(const Option& option);

// Breaks `text` at spaces. The first line starts at column `indent`; the others are padded to it.
std::string Wrap(const std::string& text, size_t indent);

}  // namespace partload::cli
