// One job's steps in the journal. Only the holder of the job's lock may change them. Any thread
// may call it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "journal/journal.h"

namespace partload::journal {

struct BatchRecord {
  Batch batch;
  std::optional<Manifest> manifest;
};

// Stored as numbers.
enum class PartState {
  kStaged = 0,    // No ATTACH has been sent.
  kIntent = 1,    // One may have been.
  kAttached = 2,  // Recorded as done.
};

struct PartRecord {
  int64_t seq = 0;  // Its place in the commit, which is input order.
  StagedPart part;
  PartState state = PartState::kStaged;
  uint64_t n = 0;        // The number in its latest attach name.
  bool doubted = false;  // Whether an earlier attempt may have committed it.
  // From just before the first attempt that may have committed it:
  int64_t sent = 0;         // Unix seconds; 0 if the moment is not known.
  int64_t dedup_clock = 0;  // See DedupClock().
  int64_t last_block = -1;  // The highest block number in its partition.
};

struct PartitionTotal {
  int shard = 1;
  std::string partition_id;
  uint64_t rows = 0;
  uint64_t parts = 0;
  uint64_t bytes = 0;
  std::string table;  // Its key in the plan.
};

// What the steps of a commit need of a job's log.
class PartLog {
 public:
  virtual ~PartLog() = default;

  virtual const std::string& id() const = 0;  // The job's.
  // Of the commit under way, in input order.
  virtual std::vector<PartRecord> Parts() const = 0;
  virtual void Save(const std::vector<PartRecord>& parts) = 0;
  // Only the first is kept.
  virtual void AddMismatch(const std::string& what) = 0;
};

class JobLog : public PartLog {
 public:
  JobLog(Journal& journal, std::string id) : journal_(journal), id_(std::move(id)) {}

  // The same log as one table's committer sees it: Parts() are that table's, and it has notes of
  // its own.
  JobLog ForTable(const std::string& key) const;

  const std::string& id() const override { return id_; }
  Journal& journal() const { return journal_; }
  JobRecord Record() const;
  bool IsIn(JobState state) const;
  void SetPlan(const Plan& plan, const Job& request);

  // Staging. Attempt numbers never repeat, so neither do staged names.
  uint64_t AddBatch(Batch batch);  // Numbers it, unless it has a number.
  uint64_t StartAttempt(uint64_t batch);
  void SetManifest(const Manifest& manifest);
  void ForgetManifest(uint64_t batch);
  std::vector<BatchRecord> Batches() const;
  // Much cheaper than Batches() when there are many files. Manifests() needs every batch staged.
  bool HasBatches() const;
  std::vector<Manifest> Manifests() const;
  // Forgets every batch. A file of which nothing was committed counts as not started again.
  void ForgetBatches();

  // The last committed slice of each unfinished input.
  std::vector<Slice> Positions() const;
  void SetPosition(const Slice& slice);

  // Gives up a claim; or takes another job's over, with its position.
  void Release(const std::string& name);
  void TakeOver(const std::string& name, const std::string& from_job);

  // The point of no return. Every batch must have a manifest.
  void Decide();
  std::vector<PartRecord> Parts() const override;
  void Save(const std::vector<PartRecord>& parts) override;
  // Facts about the commit under way.
  void SetNote(const std::string& name, const std::string& value);
  std::map<std::string, std::string> Notes() const;
  void AddMismatch(const std::string& what) override;
  // Counts the commit's rows, moves positions on, marks finished files loaded, and forgets its
  // batches, parts and notes.
  void FinishCommit();

  // What has been attached, the commit under way included.
  std::vector<PartitionTotal> Totals() const;
  void SetTotal(const PartitionTotal& total);

  // Ends the job, and releases the files of which it committed nothing. With `forget`, a job that
  // committed nothing leaves no record.
  void End(JobState state, bool forget);
  // Abandons the commit under way. Its files count as partly loaded, with no position.
  void AbandonCommit();
  // Removes all but the record of the files that it loaded.
  void Forget();

 private:
  std::vector<SqlRow> Run(const std::string& sql, SqlRow parameters = {}) const;
  void SetState(JobState state);
  void CountAttachedParts();
  void ClearCommit();
  std::string NotePrefix() const;

  Journal& journal_;
  std::string id_;
  std::optional<std::string> table_;
};

}  // namespace partload::journal
