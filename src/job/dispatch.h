// Hands batches to an executor, and records what comes back.
#pragma once

#include <cstdint>

#include "executor/executor.h"
#include "format/batch/cut.h"
#include "job/held_job.h"

namespace partload::job {

// Stages the job's recorded batches that have no manifest, then new ones from `batcher`, which may
// be null, until the job holds `limit_bytes` of input (0 means no limit). Returns whether the
// batcher may have more. Temporary failures are retried. The first other failure cancels the
// executor and is thrown once all work has stopped.
bool StageBatches(HeldJob& job, executor::Executor& executor, format::Batcher* batcher,
                  uint64_t limit_bytes);

// How often to stage this batch again after a temporary failure.
int BatchRetries(const Plan& plan, const Batch& batch);

// Throws kBadInput if `rejected` rows are more than the plan allows.
void CheckRejected(const Plan& plan, uint64_t rejected);

}  // namespace partload::job
