// Rejected rows become visible with the commit of their batch, so a resume neither loses nor
// repeats them. Until then they wait in a hidden folder inside the plan's rejects folder.
#pragma once

#include <string>

#include "model/manifest.h"
#include "model/plan.h"

namespace partload::worker {

// Empty if the plan keeps no rejects.
std::string AttemptRejectsDir(const Plan& plan, uint64_t batch, uint64_t attempt);

// Moves the attempt's files into the rejects folder, synced. Safe to repeat.
void PublishRejects(const Plan& plan, const Manifest& manifest);

// Removes what has not been published.
void DiscardRejects(const Plan& plan);

}  // namespace partload::worker
