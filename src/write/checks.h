// Prechecks of the table that need no engine. The rest of what a table can get wrong shows in a
// trial build: making a Builder and giving it a sample.
#pragma once

#include <vector>

#include "model/check.h"
#include "model/plan.h"

namespace partload::write {

// The checks "engine", "version", "sharding-key" and "schema". Neither throws. The first adds
// "time-zone", "expressions" and, with an external builder, "builder".
std::vector<Check> CheckTableForParts(const Plan& plan);
std::vector<Check> CheckTableForInserts(const Plan& plan);

// Whether a plan for parts names an external builder for a table that the embedded engine could
// write.
bool BuilderIsNeedless(const Plan& plan);

}  // namespace partload::write
