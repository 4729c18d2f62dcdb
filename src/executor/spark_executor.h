// Runs each batch as a Spark task, through a pyspark driver process that ends with the executor.
#pragma once

#include <memory>
#include <string>

#include "executor/executor.h"
#include "model/job.h"

namespace partload::executor {

// Adapts a job that has a `master` to executors on other machines. Throws kUsage if it cannot run
// there.
void PrepareForSpark(Job& job);

// Returns at once, while Spark starts; width() waits for that, and throws kCheck if it fails. Each
// task gets `share`, but for the job's rate, which they divide.
std::unique_ptr<Executor> NewSparkExecutor(const Job& job, Share share,
                                           const std::string& work_dir);

}  // namespace partload::executor
