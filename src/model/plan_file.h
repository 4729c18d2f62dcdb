#pragma once

#include <string>
#include <vector>

#include "model/batch.h"
#include "model/plan.h"

namespace partload {

// What `partload plan` prints, and `stage` and `commit` read.
struct PlanFile {
  std::string job;
  std::string state;  // "open", or "loaded" if there is nothing to do.
  Plan plan;
  std::vector<Batch> batches;  // None if the scheduler brings the input itself.
};

}  // namespace partload
