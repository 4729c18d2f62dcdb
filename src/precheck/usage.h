#pragma once

#include "model/job.h"

namespace partload::precheck {

// Throws kUsage for flags that cannot go together.
void CheckUsage(const Job& job);

}  // namespace partload::precheck
