#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "base/error.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/command.h"
#include "cli/help.h"
#include "cli/output.h"
#include "cli/parser.h"
#include "store/shell/helper.h"

namespace partload::cli {
namespace {

int Dispatch(std::vector<std::string> words) {
  const std::vector<Command> commands = AllCommands();
  if (words.empty()) {
    fmt::print(stderr, "{}", Overview(commands));
    return 2;
  }
  const std::string name = words[0];
  words.erase(words.begin());
  if (name == "--help" || name == "-h" || name == "help") {
    fmt::print("{}", Overview(commands));
    return 0;
  }
  if (name == "--version") {
    PrintOutput(fmt::format("partload {}\n", Version()), std::ranges::count(words, "--json") > 0);
    return 0;
  }
  const auto command = std::ranges::find(commands, name, &Command::name);
  if (command == commands.end()) {
    std::vector<std::string> names;
    for (const Command& known : commands) {
      if (!known.hidden) names.push_back(known.name);
    }
    throw Error(ErrorKind::kUsage, "unknown command " + name + Suggest(name, names),
                "see `partload --help`");
  }
  if (command->raw) return command->run(words);
  if (std::ranges::count(words, "--help") > 0 || words == std::vector<std::string>{"-h"}) {
    fmt::print("{}", Help(*command));
    return 0;
  }
  return command->run(ParseOptions(*command, words));
}

}  // namespace
}  // namespace partload::cli

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  try {
    if (partload::store::StartedAsHelper()) {
      fmt::print("{}", partload::store::RunHelper(argv[argc - 1]));
      return 0;
    }
    return partload::cli::Dispatch({argv + 1, argv + argc});
  } catch (...) {
    const bool json = std::count(argv, argv + argc, std::string_view("--json")) > 0;
    return partload::cli::ReportFailure(partload::CurrentError(), json);
  }
}
