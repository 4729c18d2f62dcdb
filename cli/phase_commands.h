// plan, stage and commit. Without --json, plan prints only the plan file on stdout and stage only
// the manifest. With it, each is a field of the summary; the next command reads either form.
#pragma once

#include "cli/command.h"

namespace partload::cli {

Command PlanCommand();
Command StageCommand();
Command CommitCommand();

}  // namespace partload::cli
