#pragma once

#include <vector>

#include "model/check.h"
#include "placement/planner.h"

namespace partload::precheck {

// The check for one of a draft's refusals.
Check FailureOf(const Error& refusal);

// Whether each table of the plan can be built outside the cluster. Of the tables that views feed,
// only failures are reported.
std::vector<Check> CheckTables(const placement::Draft& draft);

}  // namespace partload::precheck
