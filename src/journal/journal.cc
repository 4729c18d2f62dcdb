#include "journal/journal.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "base/error.h"
#include "base/process.h"
#include "cluster/table_id.h"
#include "journal/schema.h"
#include "model/json.h"

namespace partload::journal {
namespace {

constexpr std::array<const char*, 4> kJobStates = {"staging", "committing", "loaded", "aborted"};
constexpr std::array<const char*, 3> kFileStates = {"claimed", "started", "loaded"};

template <typename State, size_t kCount>
State StateNamed(const std::array<const char*, kCount>& names, const std::string& name) {
  const auto found = std::find(names.begin(), names.end(), name);
  PARTLOAD_CHECK(found != names.end());
  return static_cast<State>(found - names.begin());
}

std::string JournalPath(const std::string& state_dir) { return state_dir + "/journal.db"; }

// A synced file is still lost in a power cut if the folders above it are not.
std::string PrepareJournalPath(const std::string& state_dir) {
  std::string path = JournalPath(state_dir);
  if (PathExists(path)) return path;
  std::string existing = state_dir;
  while (!PathExists(existing)) existing = ParentPath(existing);
  MakeDirectories(state_dir);
  File::Open(path, O_WRONLY | O_CREAT);
  for (std::string folder = state_dir;; folder = ParentPath(folder)) {
    SyncDirectory(folder);
    if (folder == existing) return path;
  }
}

}  // namespace

const char* NameOf(JobState state) { return kJobStates.at(static_cast<size_t>(state)); }

std::string StateDirOrDefault(const std::string& state_dir) {
  if (!state_dir.empty()) return AbsolutePath(state_dir);
  const std::string home = GetEnv("HOME");
  const std::string base = GetEnv("XDG_STATE_HOME", home.empty() ? "" : home + "/.local/state");
  if (base.empty()) {
    throw Error(ErrorKind::kUsage, "HOME is not set, so the journal has no default place",
                "give --state-dir");
  }
  return AbsolutePath(base + "/partload");
}

Journal::Journal(const std::string& state_dir)
    : state_dir_(StateDirOrDefault(state_dir)), database_(PrepareJournalPath(state_dir_)) {
  PrepareSchema(database_);
}

bool Journal::ExistsIn(const std::string& state_dir) {
  return PathExists(JournalPath(StateDirOrDefault(state_dir)));
}

std::optional<TableKey> Journal::FindTable(const std::vector<std::string>& ids) {
  for (const SqlRow& row : database_.Run("SELECT tbl, id FROM table_ids ORDER BY tbl DESC")) {
    const auto stored_placement = [&] {
      const std::vector<JobRecord> jobs =
          JobsWhere("tbl = ? ORDER BY rowid DESC LIMIT 1", {row[0]});
      return jobs.empty() ? Placement{} : jobs[0].plan.placement;
    };
    if (cluster::NamesTable(row[1].text(), ids, stored_placement)) return TableKey{row[0].number()};
  }
  return std::nullopt;
}

TableKey Journal::RememberTable(const std::vector<std::string>& ids) {
  PARTLOAD_CHECK(!ids.empty());
  int64_t key = 0;
  Transaction([&] {
    const std::optional<TableKey> known = FindTable(ids);
    key = known ? static_cast<int64_t>(*known)
                : database_.Run("SELECT max(tbl) FROM table_ids")[0][0].number() + 1;
    for (const std::string& id : ids) {
      // An id without a birth would match every later table in that place, so one with a birth
      // takes over from it.
      const std::string place = id.substr(0, id.find('@'));
      if (place != id) database_.Run("DELETE FROM table_ids WHERE id = ?", {place});
      database_.Run(
          "INSERT OR IGNORE INTO table_ids SELECT ?1, ?2 WHERE NOT EXISTS "
          "(SELECT 1 FROM table_ids WHERE tbl = ?1 AND instr(id, ?2 || '@') = 1)",
          {key, id});
    }
  });
  return TableKey{key};
}

std::vector<JobRecord> Journal::JobsWhere(const std::string& condition, const SqlRow& parameters) {
  std::vector<JobRecord> jobs;
  for (const SqlRow& row :
       database_.Run("SELECT id, tbl, key, state, request, plan, counts, commits, mismatch, "
                     "created, updated FROM jobs WHERE " +
                         condition,
                     parameters)) {
    jobs.push_back({row[0].text(), TableKey{row[1].number()}, row[2].text(),
                    StateNamed<JobState>(kJobStates, row[3].text()), FromJson<Job>(row[4].text()),
                    FromJson<Plan>(row[5].text()), FromJson<RowCounts>(row[6].text()),
                    static_cast<uint64_t>(row[7].number()), row[8].text(), row[9].number(),
                    row[10].number()});
  }
  return jobs;
}

std::optional<JobRecord> Journal::FindJob(const std::string& id) {
  const std::vector<JobRecord> jobs = JobsWhere("id = ?", {id});
  return jobs.empty() ? std::nullopt : std::optional(jobs[0]);
}

std::optional<JobRecord> Journal::LatestJob(std::optional<TableKey> table, const std::string& key) {
  const std::vector<JobRecord> jobs = JobsWhere(
      "key = ?2 AND ?1 IN (tbl, 0) ORDER BY state IN ('staging', 'committing') DESC, rowid DESC "
      "LIMIT 1",
      {static_cast<int64_t>(table.value_or(TableKey{0})), key});
  return jobs.empty() ? std::nullopt : std::optional(jobs[0]);
}

std::vector<JobRecord> Journal::Jobs(size_t ended) {
  return JobsWhere(
      "state IN ('staging', 'committing') OR rowid IN (SELECT rowid FROM jobs "
      "WHERE state IN ('loaded', 'aborted') ORDER BY rowid DESC LIMIT ?) ORDER BY rowid",
      {ended});
}

void Journal::AddJob(const JobRecord& job) {
  database_.Run(
      "INSERT INTO jobs (id, tbl, key, state, request, plan, counts, commits, created, updated) "
      "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?9, ?9)",
      {job.id, static_cast<int64_t>(job.table), job.key, NameOf(job.state), ToJson(job.request),
       ToJson(job.plan), ToJson(job.rows), job.commits, std::time(nullptr)});
}

std::string Journal::LockPath(const std::string& job_id) const {
  return state_dir_ + "/locks/" + job_id;
}

std::optional<File> Journal::TryLock(const std::string& job_id) {
  std::optional<File> lock;
  // Inside a transaction, so that another process's IsHeld() is never taken for a holder.
  Transaction([&] {
    MakeDirectories(ParentPath(LockPath(job_id)));
    lock = File::Open(LockPath(job_id), O_RDWR | O_CREAT);
    if (!lock->TryLock()) lock.reset();
  });
  return lock;
}

bool Journal::IsHeld(const std::string& job_id) {
  bool held = false;
  Transaction([&] { held = PathExists(LockPath(job_id)) && !TryLock(job_id); });
  return held;
}

std::vector<FileRecord> Journal::FilesWhere(const std::string& condition,
                                            const SqlRow& parameters) {
  std::vector<FileRecord> files;
  for (const SqlRow& row :
       database_.Run("SELECT input, job, state FROM files WHERE " + condition + " ORDER BY seq",
                     parameters)) {
    files.push_back({FromJson<Input>(row[0].text()), row[1].text(),
                     StateNamed<FileRecord::State>(kFileStates, row[2].text())});
  }
  return files;
}

std::vector<FileRecord> Journal::FilesNamed(TableKey table, const std::string& name) {
  return FilesWhere("tbl = ? AND name = ?", {static_cast<int64_t>(table), name});
}

std::vector<Input> Journal::LoadedOfSizes(TableKey table, const std::set<uint64_t>& sizes) {
  std::vector<Input> inputs;
  for (FileRecord& file :
       FilesWhere("tbl = ? AND state = 'loaded' AND json_extract(input, '$.size') IN "
                  "(SELECT value FROM json_each(?))",
                  {static_cast<int64_t>(table), fmt::format("[{}]", fmt::join(sizes, ","))})) {
    if (file.input.repeatable) inputs.push_back(std::move(file.input));
  }
  return inputs;
}

std::vector<FileRecord> Journal::FilesOf(const std::string& job_id, bool with_loaded) {
  return FilesWhere(with_loaded ? "job = ?" : "job = ? AND state IN ('claimed', 'started')",
                    {job_id});
}

void Journal::AddFile(TableKey table, const FileRecord& file) {
  database_.Run("INSERT INTO files (tbl, name, job, input, state) VALUES (?, ?, ?, ?, ?)",
                {static_cast<int64_t>(table), file.input.name, file.job_id, ToJson(file.input),
                 kFileStates.at(static_cast<size_t>(file.state))});
}

}  // namespace partload::journal
