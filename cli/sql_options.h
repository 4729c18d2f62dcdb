// The flags that take ClickHouse's SQL. The setters write into the job, which must outlive them.
#pragma once

#include "cli/command.h"
#include "model/job.h"

namespace partload::cli {

OptionGroup ValueGroup(Job& job);
// --create is its first option.
OptionGroup CreateGroup(Job& job);

}  // namespace partload::cli
