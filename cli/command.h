// The table of commands and options. The parser, the help, the reference and the completions are
// all made from it.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace partload::cli {

struct Option {
  std::string name;   // Without dashes.
  std::string value;  // What its value is called, such as "SIZE" or "FILE"; empty for a switch.
  std::string help;
  // Called for each use, in order; with "" for a switch. Throws kUsage for a bad value.
  std::function<void(const std::string&)> set;
  char letter = 0;
  std::vector<std::string> choices;
  std::string env;  // A variable that gives the value when the flag is absent.
  // If set, it takes the place of `set` for a value from the config file.
  std::function<void(const std::string&)> set_default;
};

// One value for an option.
struct OptionUse {
  const Option* option;
  std::string value;
  std::string source;  // For messages: the flag, the variable, or the place in a file.
};

struct ConfigChoice;

struct OptionGroup {
  std::string title;
  std::vector<Option> options;
};

// The setters and `run` share state that the function that makes the command allocates.
struct Command {
  std::string name;
  std::string arguments;  // As the usage line shows them.
  std::string summary;
  std::vector<std::string> examples;
  std::vector<OptionGroup> groups;
  // Takes the arguments that are not options, and returns the exit code.
  std::function<int(const std::vector<std::string>&)> run;
  bool raw = false;                      // Pass every argument to `run` unparsed.
  bool hidden = false;                   // For partload's own use.
  std::shared_ptr<ConfigChoice> config;  // Null if it takes no flags from a file.
};

// Every command, in the order that the help lists them.
std::vector<Command> AllCommands();

}  // namespace partload::cli
