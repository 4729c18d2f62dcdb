#include "cli/parser.h"

#include <fmt/core.h>
#include <getopt.h>

#include <algorithm>

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/config_file.h"
#include "cli/output.h"

namespace partload::cli {
namespace {

constexpr int kFirstLongCode = 256;
constexpr int kArgumentCode = 1;  // What getopt returns for a word that is not an option.

void Apply(const OptionUse& use, bool from_file) {
  const Option& option = *use.option;
  if (!option.choices.empty() && std::ranges::count(option.choices, use.value) == 0) {
    throw Error(ErrorKind::kUsage, fmt::format("{} is one of {}, not \"{}\"", use.source,
                                               Join(option.choices, ", "), use.value));
  }
  try {
    (from_file && option.set_default ? option.set_default : option.set)(use.value);
  } catch (const Error& error) {
    throw error.Within(use.source);
  }
}

// `given` comes from the variables and then from the flags, and overrides the config file.
void ApplyAll(const Command& command, std::vector<OptionUse> given) {
  if (command.config) {
    const auto chooses_file = [](const OptionUse& use) {
      return use.option->name == "config" || use.option->name == "connection";
    };
    for (const OptionUse& use : given) {
      if (chooses_file(use)) Apply(use, false);
    }
    std::erase_if(given, chooses_file);
    std::vector<std::string> warnings;
    const std::vector<OptionUse> from_file = ReadConfigFile(command, given, warnings);
    const auto is_json = [](const OptionUse& use) { return use.option->name == "json"; };
    const bool json =
        std::ranges::any_of(given, is_json) || std::ranges::any_of(from_file, is_json);
    for (const std::string& warning : warnings) NewPrinter({.json = json})->OnWarning(warning);
    for (const OptionUse& use : from_file) Apply(use, true);
  }
  for (const OptionUse& use : given) Apply(use, false);
}

}  // namespace

std::vector<std::string> ParseOptions(const Command& command,
                                      const std::vector<std::string>& words) {
  std::vector<const Option*> options;
  std::vector<std::string> flags;
  std::vector<OptionUse> given;
  std::vector<option> table;
  std::string letters = "-:";
  for (const OptionGroup& group : command.groups) {
    for (const Option& entry : group.options) {
      const bool is_switch = entry.value.empty();
      const int code = entry.letter != 0 ? entry.letter : kFirstLongCode + options.size();
      table.push_back({entry.name.c_str(), is_switch ? no_argument : required_argument, {}, code});
      if (entry.letter != 0) letters += fmt::format("{}{}", entry.letter, is_switch ? "" : ":");
      if (const std::string value = GetEnv(entry.env.c_str()); !value.empty())
        given.push_back({&entry, value, entry.env});
      options.push_back(&entry);
      flags.push_back("--" + entry.name);
    }
  }
  table.push_back({});

  std::vector<std::string> copy = words;
  copy.insert(copy.begin(), command.name);
  std::vector<char*> argv;
  argv.reserve(copy.size());
  for (std::string& word : copy) argv.push_back(word.data());
  const int argc = static_cast<int>(argv.size());

  const std::string hint = fmt::format("see `partload {} --help`", command.name);
  std::vector<std::string> arguments;
  optind = 0;
  while (true) {
    const int at = std::max(optind, 1);
    const int code = getopt_long(argc, argv.data(), letters.c_str(), table.data(), nullptr);
    if (code == -1) break;
    if (code == kArgumentCode) {
      arguments.emplace_back(optarg);
      continue;
    }
    // Only the flag's name is ever quoted, since its value may be a password.
    const std::string flag =
        copy[at].substr(0, copy[at].starts_with("--") ? copy[at].find('=') : 2);
    const size_t index = std::ranges::find(table, code, &option::val) - table.begin();
    const bool known = std::ranges::count(flags, flag) > 0;
    if (code == ':' || (code == '?' && known)) {
      throw Error(ErrorKind::kUsage, flag + (code == ':' ? " needs a value" : " takes no value"),
                  hint);
    }
    // getopt accepts abbreviations, which would break when a later release adds a flag.
    if (index >= options.size() || (flag.starts_with("--") && !known)) {
      throw Error(ErrorKind::kUsage, "unknown flag " + flag + Suggest(flag, flags), hint);
    }
    given.push_back({options[index], optarg == nullptr ? "" : optarg, flags[index]});
  }
  ApplyAll(command, std::move(given));
  arguments.insert(arguments.end(), copy.begin() + optind, copy.end());
  return arguments;
}

}  // namespace partload::cli
