// The prechecks that need the input or the engine.
#pragma once

#include <vector>

#include "executor/worker_pool.h"
#include "model/check.h"

namespace partload::precheck {

struct Sampled {
  std::vector<Check> checks;       // "columns", "build" and "partitions", where they apply.
  uint64_t partitions = 0;         // In the sample; 0 without one.
  int64_t first_expiry = 0;        // As in Manifest.
  std::optional<Error> bad_input;  // The cause of a failed check, if that is bad input.
};

// Makes the table in a worker's engine, and matches the first input's columns. With `thorough`,
// matches every input's and builds the first rows. Pipes are left alone, since they can be read
// only once.
Sampled SampleInputs(const Plan& plan, const Secrets& secrets, const std::vector<Input>& inputs,
                     executor::WorkerPool& pool, bool thorough, const Notify& detected);

}  // namespace partload::precheck
