// The man page, the reference page and the shells' completions, made from the table of commands.
#pragma once

#include <string>
#include <vector>

#include "cli/command.h"

namespace partload::cli {

std::string ManPage(const std::vector<Command>& commands);
std::string ReferencePage(const std::vector<Command>& commands);

std::string BashCompletions(const std::vector<Command>& commands);
std::string ZshCompletions(const std::vector<Command>& commands);
std::string FishCompletions(const std::vector<Command>& commands);

Command CompletionsCommand();
Command ManualCommand();

}  // namespace partload::cli
