#pragma once

#include <vector>

#include "placement/planner.h"

namespace partload::precheck {

// "replicas": whether they agree on the table, and can each be reached on their own.
std::vector<Check> CheckReplicas(const placement::Draft& draft);

}  // namespace partload::precheck
