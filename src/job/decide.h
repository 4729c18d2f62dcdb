// The last checks before a commit, and the decision.
#pragma once

#include <vector>

#include "executor/executor.h"
#include "job/held_job.h"

namespace partload::job {

// Records the decision to commit every batch. First it checks that the table and the cluster are as
// planned, and has `executor` stage again each batch whose parts have gone. If the commit would be
// unsafe it throws, and the table is unchanged. Fills `replacements` before it may refuse them.
void DecideBatches(HeldJob& job, executor::Executor& executor,
                   std::vector<commit::Replacement>& replacements);

// The parts that a commit of these manifests would have for one table.
std::vector<journal::PartRecord> StagedPartsOf(const std::vector<Manifest>& manifests,
                                               const Plan& table);

}  // namespace partload::job
