// Prechecks of the table that need no engine. The rest of what a table can get wrong shows in a
// trial build: making a Builder and giving it a sample.
#pragma once

#include <vector>

#include "model/check.h"
#include "model/plan.h"

namespace partload::write {

// The checks "engine", "version", "schema", "sharding-key", "time-zone", "expressions" and, with
// an external builder, "builder"; those that apply to the plan's method. Does not throw.
std::vector<Check> CheckTable(const Plan& plan);

// Whether the plan names an external builder for a table that the embedded engine could write.
bool BuilderIsNeedless(const Plan& plan);

}  // namespace partload::write
