#include "cli/command.h"
#include "cli/load_command.h"
#include "cli/manual.h"
#include "cli/sandbox_commands.h"

namespace partload::cli {

std::vector<Command> AllCommands() {
  std::vector<Command> commands;
  commands.push_back(LoadCommand());
  commands.push_back(SandboxCommand());
  commands.push_back(LocalCommand());
  commands.push_back(CompletionsCommand());
  commands.push_back(ManualCommand());
  commands.push_back(WorkerCommand());
  return commands;
}

}  // namespace partload::cli
