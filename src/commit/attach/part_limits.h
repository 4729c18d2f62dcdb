// ATTACH is not held back when a table has many parts, as INSERT is. So partload holds itself back.
#pragma once

#include <cstdint>
#include <string>

#include "cluster/client.h"
#include "model/check.h"
#include "model/plan.h"

namespace partload::commit {

// "partitions": whether that many parts would be too many for the table.
Check CheckPartitions(const Plan& plan, uint64_t partitions, uint64_t parts_on_a_shard);

// Names a destination that would now delay an INSERT for having too many parts, or gives "".
std::string CrowdedDestination(const cluster::Servers& servers, const Plan& plan);

}  // namespace partload::commit
