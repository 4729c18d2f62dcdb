// A second copy of what the journal knows about commits, in a ClickHouse table, for when the
// journal is lost. It is a record and not a lock.
#pragma once

#include <string>
#include <vector>

#include "cluster/client.h"
#include "commit/job_log.h"

namespace partload::commit {

// It lives on every replica of the first shard. Rows are only ever added, and a repeated row
// changes nothing, so every call is safe to repeat.
class Ledger {
 public:
  // `name` is TABLE or DB.TABLE. `table_ids` identify the table that is being loaded.
  Ledger(const cluster::Servers& servers, const Layout& layout, const std::string& name,
         std::vector<std::string> table_ids);

  void Create();

  // Before the first ATTACH of a commit, and after its last.
  void RecordDecision(const JobLog& log);
  void RecordFinish(const JobLog& log);
  void RecordEnd(const std::string& job_id);

  // Whether the job's commit under way was finished, perhaps by another machine.
  bool IsFinished(const JobLog& log);
  // Whether the ledger has an unfinished commit of this job.
  bool IsCommitting(const std::string& job_id);
  // A file of the log's batches that another job has committed some of, or "".
  std::string FileOfAnotherJob(const JobLog& log);

  // Adds to the journal the loaded files and the unfinished jobs that it does not know.
  void Import(Journal& journal, TableKey table);

 private:
  struct Entry {
    std::string job;
    uint64_t commit = 0;
    std::string kind;
    std::string name;
    std::string detail;
  };

  void Write(const std::vector<Entry>& entries);
  std::vector<Entry> Read(const std::string& condition);
  void ForgetOvertakenJobs(Journal& journal, TableKey table);
  void ImportJob(Journal& journal, TableKey table, const std::string& job_id);

  const cluster::Servers& servers_;
  std::vector<std::string> endpoints_;
  std::string database_;
  std::string name_;
  std::string target_;
  std::vector<std::string> table_ids_;
};

}  // namespace partload::commit
