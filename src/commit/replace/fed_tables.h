#pragma once

#include <string>

#include "cluster/client.h"
#include "model/plan.h"

namespace partload::commit {

// Which table that the plan's views feed cannot have its partitions replaced with the source's, and
// why; or "". Changes nothing.
std::string WhyCannotReplaceFed(const cluster::Servers& servers, const Plan& plan);

}  // namespace partload::commit
