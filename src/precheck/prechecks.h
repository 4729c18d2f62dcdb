// The prechecks that ask ClickHouse about the job as a whole. The stages have their own.
#pragma once

#include <vector>

#include "placement/planner.h"

namespace partload::precheck {

// Throws kUsage for flags that cannot go together.
void CheckUsage(const Job& job);

// "server", "replicas", "grants", "views" and "deduplication", where they apply.
std::vector<Check> CheckCluster(const Job& job, const cluster::Servers& servers,
                                const placement::Draft& draft);

// "partitions": whether that many parts would be too many for the table.
Check CheckPartitions(const Plan& plan, uint64_t partitions, uint64_t parts_on_a_shard);

// Throws kCheck if any failed.
void ThrowIfFailed(const std::vector<Check>& checks);

}  // namespace partload::precheck
