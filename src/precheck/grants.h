#pragma once

#include <set>
#include <string>

#include "cluster/client.h"
#include "model/check.h"
#include "model/job.h"

namespace partload::precheck {

// "grants": whether the user may do all that the job needs, on each destination. `asked` has
// the endpoints that need not be asked about the system tables again, and gets the others.
Check CheckGrants(const Job& job, const cluster::Servers& servers, const Plan& plan,
                  std::set<std::string>& asked);

}  // namespace partload::precheck
