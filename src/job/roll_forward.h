// Finishes a decided commit.
#pragma once

#include "job/held_job.h"

namespace partload::job {

// Just after Decide().
void CommitDecided(HeldJob& job);

// For a commit that an earlier run decided. `now` is a plan of the cluster as it is, after
// Planner::Reach(). Throws kMismatch if the table has changed so that the parts no longer fit it.
void RollForward(HeldJob& job, const Plan& now);

// Records the operator's answer about a part that could not be settled.
void RecordAnswer(HeldJob& job, const Plan& now, const std::string& part_name, bool attached);

}  // namespace partload::job
