#pragma once

#include <vector>

#include "cluster/client.h"
#include "model/check.h"
#include "model/job.h"

namespace partload::precheck {

// Whether the job may do what its sink says about the rows that the table has. It is for a job that
// has committed nothing yet.
std::vector<Check> CheckSaveMode(const Job& job, const cluster::Servers& servers, const Plan& plan);

}  // namespace partload::precheck
