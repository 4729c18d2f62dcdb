// Commands about jobs that have begun.
#pragma once

#include "cli/command.h"

namespace partload::cli {

Command StatusCommand();
Command ResumeCommand();
Command AbortCommand();
Command VerifyCommand();

}  // namespace partload::cli
