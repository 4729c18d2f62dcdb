#include "cli/command.h"
#include "cli/config_file.h"
#include "cli/diff_command.h"
#include "cli/job_commands.h"
#include "cli/load_command.h"
#include "cli/manual.h"
#include "cli/phase_commands.h"
#include "cli/run_command.h"
#include "cli/sandbox_commands.h"
#include "cli/schema_command.h"

namespace partload::cli {

std::vector<Command> AllCommands() {
  std::vector<Command> commands;
  commands.push_back(LoadCommand());
  commands.push_back(RunCommand());
  commands.push_back(SchemaCommand());
  commands.push_back(StatusCommand());
  commands.push_back(ResumeCommand());
  commands.push_back(AbortCommand());
  commands.push_back(VerifyCommand());
  commands.push_back(DiffCommand());
  commands.push_back(PlanCommand());
  commands.push_back(StageCommand());
  commands.push_back(CommitCommand());
  commands.push_back(SandboxCommand());
  commands.push_back(LocalCommand());
  commands.push_back(CompletionsCommand());
  commands.push_back(ManualCommand());
  commands.push_back(WorkerCommand());
  commands.push_back(SurveyCommand());
  AddConfigFlags(commands);
  return commands;
}

}  // namespace partload::cli
