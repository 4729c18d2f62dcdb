// Runs a job over input that has an end.
#pragma once

#include <string>
#include <vector>

#include "job/coordinator.h"

namespace partload::run {

// Loads what the table lacks of job.inputs, resuming an earlier run of the same command.
job::Summary RunBatch(Job job, job::Observer& observer);

// Goes on with a job of the journal. `job` is its request, with secrets and any changes. A stream
// only has its decided commit finished.
job::Summary ResumeJob(Job job, const std::string& job_id, job::Observer& observer);

// The key of a job with these arguments, and the inputs that they name now.
struct NamedInputs {
  std::string key;
  std::vector<Input> inputs;
};
NamedInputs NameInputs(job::Coordinator& coordinator);

// Claims `inputs` for an open coordinator, and returns the files that its job has yet to finish.
std::vector<Input> ClaimForBatchJob(job::Coordinator& coordinator,
                                    const std::vector<Input>& inputs);

// From there to the end of the job.
void LoadClaimed(job::Coordinator& coordinator, std::vector<Input> claimed);

}  // namespace partload::run
