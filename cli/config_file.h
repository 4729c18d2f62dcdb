// Flags from a TOML file. Its top-level keys hold for every connection, and each table is one
// connection.
#pragma once

#include <string>
#include <vector>

#include "cli/command.h"

namespace partload::cli {

// Which file and which connection a command was asked to use.
struct ConfigChoice {
  std::string path;  // Empty for the default file, which may be missing.
  std::string connection;
  bool only_when_named = false;  // Whether the file is left unread without --connection.
  std::vector<Option> known;     // Every flag that a file may hold, of whichever command.
};

// Gives --config and --connection to each command that has something to take from a file.
void AddConfigFlags(std::vector<Command>& commands);

// The file's values for the flags that `command` has, without those that `given` overrides. Adds
// to `warnings`. Throws kUsage, naming the line but never a value.
std::vector<OptionUse> ReadConfigFile(const Command& command, const std::vector<OptionUse>& given,
                                      std::vector<std::string>& warnings);

}  // namespace partload::cli
