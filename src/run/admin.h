// status, abort and verify.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "job/events.h"
#include "journal/journal.h"

namespace partload::run {

constexpr size_t kEndedJobsShown = 10;

struct JobStatus {
  journal::JobRecord record;
  bool running = false;
  job::Summary summary;
  uint64_t files_loaded = 0;
  std::vector<std::string> files_waiting;  // Their labels.
  // Of the next commit.
  uint64_t batches = 0;
  uint64_t batches_staged = 0;
  uint64_t parts = 0;
  uint64_t parts_attached = 0;
};

// `job` is an id, or the name of --job-id.
std::optional<journal::JobRecord> LookUpJob(const std::string& state_dir, const std::string& job);
// The same, but throws kUsage with a suggestion.
journal::JobRecord RequireJob(const std::string& state_dir, const std::string& job);

JobStatus StatusOfJob(const std::string& state_dir, const journal::JobRecord& record);
// Every open job and the latest that have ended, or `all` of them; oldest first.
std::vector<JobStatus> StatusOfJobs(const std::string& state_dir, bool all = false);

// Ends a job of the journal and removes what it staged; its rows that were committed stay. `job` is
// its request, with secrets. A decided commit is given up only with `force`.
commit::Swept AbortJob(const Job& job, const std::string& job_id, bool force,
                       job::Observer& observer);

// Compares a job that has ended with the table as it is now. A failed check is a mismatch.
std::vector<Check> VerifyJob(const Job& job, const journal::JobRecord& record,
                             job::Observer& observer);

}  // namespace partload::run
