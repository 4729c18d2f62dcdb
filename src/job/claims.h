// A file loads into a table once: which of a run's files are its job's to load.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "job/held_job.h"

namespace partload::job {

struct SortedInputs {
  std::vector<Input> wanted;  // Still to load, wholly or in part.
  std::vector<Input> loaded;
  std::vector<Input> busy;             // A running job has them.
  std::vector<Input> changed;          // Since they were loaded or partly staged.
  std::set<std::string> stopped_jobs;  // Other jobs, not running, that began on wanted files.
};

// Only reads. `job_id` may be empty. With `regardless`, other jobs' work does not count.
SortedInputs SortInputs(journal::Journal& journal, journal::TableKey table,
                        const std::string& job_id, bool regardless,
                        const std::vector<Input>& inputs);

// Claims the wanted files for `job`. A stopped job that began on some has its decided commit
// finished and its staged work discarded, and `job` goes on from where that leaves each file.
// Throws kCheck, claiming nothing, if a file has changed. `now` is as for RollForward().
SortedInputs ClaimInputs(HeldJob& job, const Plan& now, const std::vector<Input>& inputs);

// For a run that has the --job-id of `earlier`. Throws kCheck if that job has loaded, or is
// loading, another query than the run's.
void RefuseOtherQuery(journal::Journal& journal, const journal::JobRecord& earlier,
                      const std::vector<Input>& inputs);

Error ChangedFiles(const std::vector<Input>& changed);

}  // namespace partload::job
