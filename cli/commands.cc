#include "cli/command.h"
#include "cli/sandbox_commands.h"

namespace partload::cli {

std::vector<Command> AllCommands() {
  std::vector<Command> commands;
  commands.push_back(SandboxCommand());
  commands.push_back(LocalCommand());
  return commands;
}

}  // namespace partload::cli
