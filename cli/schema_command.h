#pragma once

#include "cli/command.h"

namespace partload::cli {

Command SchemaCommand();
Command SurveyCommand();

}  // namespace partload::cli
