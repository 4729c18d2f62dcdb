// The coordinator's durable record of tables, jobs and files. JobLog has each job's own steps.
// Every change is synced before its call returns. Processes may share a journal.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/file.h"
#include "journal/sqlite.h"
#include "model/batch.h"
#include "model/job.h"
#include "model/manifest.h"

namespace partload::journal {

// One incarnation of a table: after a DROP and a CREATE, it has another.
enum class TableKey : int64_t {};

// A job goes between kStaging and kCommitting until it ends in one of the others.
enum class JobState { kStaging, kCommitting, kLoaded, kAborted };
const char* NameOf(JobState state);

struct JobRecord {
  std::string id;
  TableKey table{};
  std::string key;
  JobState state = JobState::kStaging;
  Job request;  // Without secrets and input arguments.
  Plan plan;
  RowCounts rows;  // Of finished commits.
  uint64_t commits = 0;
  std::string mismatch;  // What a server's counts contradicted.
  int64_t created = 0;   // Unix seconds.
  int64_t updated = 0;

  bool open() const { return state == JobState::kStaging || state == JobState::kCommitting; }
};

struct FileRecord {
  // kStarted: a batch holds some of it, or a commit did.
  enum class State { kClaimed, kStarted, kLoaded };

  Input input;
  std::string job_id;
  State state = State::kClaimed;
};

class Journal {
 public:
  // Makes the folder and the journal if they are missing.
  explicit Journal(const std::string& state_dir);
  static bool ExistsIn(const std::string& state_dir);

  // `ids` are those of its replicas that could be seen. Remember() learns new ones.
  std::optional<TableKey> FindTable(const std::vector<std::string>& ids);
  TableKey RememberTable(const std::vector<std::string>& ids);

  std::optional<JobRecord> FindJob(const std::string& id);
  // An open one if there is one. On any table, if none is given.
  std::optional<JobRecord> LatestJob(std::optional<TableKey> table, const std::string& key);
  // Every open job and the `ended` latest others, oldest first.
  std::vector<JobRecord> Jobs(size_t ended);
  void AddJob(const JobRecord& job);

  // The right to work on a job, held until the file closes or the process dies. Nothing if
  // another holds it.
  std::optional<File> TryLock(const std::string& job_id);
  bool IsHeld(const std::string& job_id);

  // Every claim on, and load of, a file of this name.
  std::vector<FileRecord> FilesNamed(TableKey table, const std::string& name);
  // The files that the table has loaded, of those sizes.
  std::vector<Input> LoadedOfSizes(TableKey table, const std::set<uint64_t>& sizes);
  // In the order claimed.
  std::vector<FileRecord> FilesOf(const std::string& job_id, bool with_loaded);
  void AddFile(TableKey table, const FileRecord& file);

  void Transaction(const std::function<void()>& body) { database_.Transaction(body); }
  const std::string& state_dir() const { return state_dir_; }

 private:
  friend class JobLog;

  std::vector<JobRecord> JobsWhere(const std::string& condition, const SqlRow& parameters);
  std::vector<FileRecord> FilesWhere(const std::string& condition, const SqlRow& parameters);
  std::string LockPath(const std::string& job_id) const;

  std::string state_dir_;
  Database database_;
};

// $XDG_STATE_HOME/partload if `state_dir` is empty.
std::string StateDirOrDefault(const std::string& state_dir);

}  // namespace partload::journal
