// A second copy of what the journal knows about commits, in a ClickHouse table, for when the
// journal is lost. It is a record and not a lock.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "journal/job_log.h"
#include "journal/ledger_table.h"

namespace partload::journal {

// Every call is safe to repeat, and reads no more for a job's thousandth commit than for its first.
// One thread at a time may call it.
class Ledger {
 public:
  explicit Ledger(LedgerTable table) : table_(std::move(table)) {}

  void Create() { table_.Create(); }

  // Before the first ATTACH of a commit, and after its last.
  void RecordDecision(const JobLog& log);
  void RecordFinish(const JobLog& log);
  // Between commits, for positions that were set without one.
  void RecordPositions(const JobLog& log);
  void RecordEnd(const JobLog& log, JobState state);

  // Whether the job's commit under way was finished, perhaps by another machine.
  bool IsFinished(const JobLog& log);
  // Whether the ledger has an unfinished commit of this job.
  bool IsCommitting(const std::string& job_id);
  // The job's name, or an input of its batches, if a commit that its journal does not know of has
  // loaded some of that; else "".
  std::string WorkDoneElsewhere(const JobLog& log);

  // Adds to the journal the unfinished jobs that it does not know, and the job that has loaded
  // under `key`, if that is a name.
  void ImportJobs(Journal& journal, TableKey table, const std::string& key);
  // Adds to the journal the loads of these files that it does not know.
  void ImportFiles(Journal& journal, TableKey table, const std::vector<Input>& inputs);

 private:
  struct StoredJob;

  void WriteWithRequest(const JobRecord& job, uint64_t commit, std::vector<LedgerRow> rows);
  std::vector<LedgerRow> LoadsOf(const std::vector<std::string>& names);
  std::vector<LedgerRow> RequestsOfOpenJobs();
  std::optional<StoredJob> JobThatLoaded(const std::string& key);
  StoredJob ReadJob(const std::string& job_id);
  void ForgetOvertakenJobs(Journal& journal, TableKey table);

  LedgerTable table_;
  std::string recorded_plan_;  // As this object last wrote it.
};

}  // namespace partload::journal
