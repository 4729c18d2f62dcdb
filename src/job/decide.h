// The last checks before a commit, and the decision.
#pragma once

#include <vector>

#include "job/held_job.h"

namespace partload::job {

// Checks that the table and the cluster are as planned, and that every staged part is still at a
// destination. Forgets the manifest of each batch that must be staged again, and returns whether
// there was none.
bool StagedPartsAreThere(HeldJob& job);

// Records the decision to commit every batch, unless that would be unsafe: then it throws, and the
// table is unchanged. Fills `replacements` before it may refuse them.
void Decide(HeldJob& job, std::vector<commit::Replacement>& replacements);

}  // namespace partload::job
