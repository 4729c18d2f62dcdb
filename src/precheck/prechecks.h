// The prechecks that ask the servers about the job as a whole.
#pragma once

#include <vector>

#include "placement/planner.h"

namespace partload::precheck {

// "server", "replicas" and "grants", then those of the job's committer.
std::vector<Check> CheckCluster(const Job& job, const cluster::Servers& servers,
                                const placement::Draft& draft);

}  // namespace partload::precheck
