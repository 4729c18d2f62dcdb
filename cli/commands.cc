#include "cli/command.h"

namespace partload::cli {

std::vector<Command> AllCommands() {
  std::vector<Command> commands;
  return commands;
}

}  // namespace partload::cli
