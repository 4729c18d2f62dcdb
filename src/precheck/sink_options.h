// What a job file's sink says about the cluster, set against what the cluster says.
#pragma once

#include <string>
#include <vector>

#include "model/check.h"
#include "model/job.h"

namespace partload::precheck {

// `described` is the layout as the servers gave it, and `planned` has the destinations. Opens no
// connection.
std::vector<Check> CheckSinkOptions(const Job& job, const Layout& described, const Plan& planned);

}  // namespace partload::precheck
