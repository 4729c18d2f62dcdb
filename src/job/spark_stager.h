// Runs each batch as a Spark task, through a pyspark driver process that ends with the stager.
#pragma once

#include <memory>
#include <string>

#include "job/stager.h"
#include "plan/job.h"

namespace partload::job {

// Adapts a job that has a `master` to executors on other machines. Throws kUsage if it cannot run
// there.
void PrepareForSpark(Job& job);

// Returns at once, while Spark starts; width() waits for that, and throws kCheck if it fails. Each
// task gets `share`, but for the job's rate, which they divide.
std::unique_ptr<Stager> NewSparkStager(const Job& job, Share share, const std::string& work_dir);

}  // namespace partload::job
