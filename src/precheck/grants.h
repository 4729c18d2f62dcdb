#pragma once

#include "cluster/client.h"
#include "model/check.h"
#include "model/job.h"

namespace partload::precheck {

// "grants": whether the user may do all that the job needs, on each destination.
Check CheckGrants(const Job& job, const cluster::Servers& servers, const Plan& plan);

}  // namespace partload::precheck
