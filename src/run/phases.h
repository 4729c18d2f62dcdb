// The two phases of a job as separate commands, for Spark and other schedulers. They are joined by
// the plan file and the manifests alone; only plan and commit need the journal.
#pragma once

#include <vector>

#include "executor/spark_reader.h"
#include "job/events.h"
#include "model/job.h"
#include "model/plan_file.h"

namespace partload::run {

// Opens the job, or opens it again after finishing its decided commit, and cuts all its input.
job::Summary PlanJob(Job job, job::Observer& observer, PlanFile& file);

// Stages batch `number` of the plan in this process; or job.inputs, if there are any, as that
// batch. Each call is a new attempt. `job` gives the secrets, the resources and the format.
Manifest StageAlone(Job job, const PlanFile& file, uint64_t number, job::Observer& observer);

// Commits one manifest of each batch, ends the job, and removes its other attempts. `job` is the
// job's request, with secrets. Safe to repeat.
job::Summary CommitJob(Job job, const PlanFile& file, const std::vector<Manifest>& manifests,
                       job::Observer& observer);

// Both phases in this process, with Spark to read and stage in between. `reader` has opened `read`.
// It is one job until it is loaded, however often it is run.
job::Summary RunSparkRead(Job job, const executor::SparkRead& read, executor::SparkReader& reader,
                          job::Observer& observer);

}  // namespace partload::run
