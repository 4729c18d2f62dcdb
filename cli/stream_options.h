// The flags of streams.
#pragma once

#include "cli/command.h"
#include "model/job.h"

namespace partload::cli {

// The setters write into the job, which must outlive them.
OptionGroup StreamGroup(Job& job);

}  // namespace partload::cli
