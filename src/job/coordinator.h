// One run of a job, from discovery to the summary. The batch runner, the stream runner and the
// commands for schedulers differ only in how they drive it:
//
//   Open, then any number of (Claim, Cut, Stage, Commit), then Close if no more will come.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "executor/worker_pool.h"
#include "format/batch/cut.h"
#include "job/claims.h"
#include "job/events.h"
#include "job/preparation.h"
#include "store/restore/backup_server.h"
#include "worker/work_dir.h"

namespace partload::job {

// One thread calls it. After a method throws, only Finish() may be called.
class Coordinator {
 public:
  Coordinator(Job job, Observer& observer);
  ~Coordinator();

  // Discovers the table, takes the job's lock, finishes a commit that was decided earlier, and runs
  // the prechecks, with `inputs` for size and samples. Runs with equal `key`s on one table are one
  // job until it ends. Returns false if there is nothing more to do: in a dry run, or if the job
  // has a name and was loaded before.
  bool Open(const std::string& key, const std::vector<Input>& inputs);

  // Open(), for this job of the journal. Throws kCheck if its table is gone.
  void Resume(const journal::JobRecord& record);

  // What the journal and the ledger know of these files.
  SortedInputs Sort(const std::vector<Input>& inputs);

  // Those of these files that the table has not loaded and no running job has. They are this
  // job's until it ends.
  std::vector<Input> Claim(const std::vector<Input>& inputs);

  // Records, with no commit, where these inputs are to start.
  void Pin(const std::vector<Slice>& positions);

  // Batches of claimed files, behind HeldJob::Positions(). The coordinator outlives the result.
  // Unless `may_spill`, a batch is sized to fit the memory.
  std::unique_ptr<format::Batcher> Cut(std::vector<Input> inputs, bool may_spill = true);
  // The decoded input that makes one batch.
  uint64_t BatchBytes() { return SizeOfBatch(true).bytes; }

  // Gives one worker all the threads and memory, for input that is a single batch.
  void UseOneWorker();
  // See StageBatches(). `batcher` may be null.
  bool Stage(format::Batcher* batcher, uint64_t limit_bytes = 0);

  // Commits what is staged, if anything. Each slice's end becomes its input's position with the
  // decision; an input whose `last` slice it has counts as loaded. With `final`, the workers go.
  void Commit(bool final = false);

  // Ends the job as loaded.
  void Close();

  // Tidies up after `error`, if there is one. Staged work is kept only where running again could
  // use it. Does not throw.
  Summary Finish(std::optional<Error> error);

  // The caller may add to the secrets before Open().
  Job& job() { return job_; }
  HeldJob& held() { return *held_; }
  Reporter& reporter() { return reporter_; }
  Summary& summary() { return summary_; }
  const std::string& work_dir();
  Preparation& preparation();
  // After Open(), for a stream that had no input then. See Preparation::LearnInputColumns().
  void LearnInputColumns(const std::vector<Input>& inputs);
  // Before Open(): batches go to `executor` in place of the local workers.
  void UseExecutor(std::unique_ptr<executor::Executor> executor) {
    executor_ = std::move(executor);
  }
  // Starts a worker, so that it is ready by the time that Open() needs it.
  void Warm();

 private:
  struct BatchSize {
    uint64_t bytes;
    bool fills_memory;  // As opposed to the spill, or to a size that the user gave.
  };

  BatchSize SizeOfBatch(bool may_spill);
  SortedInputs Peek(const std::string& key, const std::vector<Input>& inputs);
  bool Hold(const std::string& key, const std::vector<Input>& inputs);
  void Adopt();
  void RenewLookups();
  void Precheck(std::vector<Check> checks, bool can_build, const SortedInputs& sorted);
  // These three are in coordinator_foresee.cc.
  std::vector<Check> CheckHistory(const SortedInputs& sorted);
  void WarnOfExpiry(const std::vector<Manifest>& manifests);
  void ForeseeReplacements(const std::vector<Input>& inputs);
  void Detected(const std::string& message);
  std::string StateAfterFailure();
  void Tidy(const Error& error);
  executor::Executor& executor() { return executor_ ? *executor_ : *pool_; }

  const SteadyClock::time_point start_ = SteadyClock::now();
  Job job_;
  Reporter reporter_;
  Summary summary_;
  std::optional<worker::WorkDir> work_dir_;
  std::optional<Preparation> preparation_;
  std::unique_ptr<store::BackupServer> backup_server_;
  std::optional<placement::Planner> planner_;
  std::optional<journal::Journal> journal_;
  std::optional<Services> services_;
  std::optional<HeldJob> held_;
  std::optional<executor::WorkerPool> pool_;
  std::unique_ptr<executor::Executor> executor_;
  Plan now_;  // The cluster as Open() found it.
  std::vector<std::string> table_ids_;
  worker::WorkerShares shares_;
  std::string wanted_job_;  // Set by Resume().
  std::string key_;
  SteadyClock::time_point copied_ = start_;  // When the lookups were.
  bool ledger_read_ = false;
  bool resumed_ = false;
  bool warned_of_expiry_ = false;
  bool touched_ = false;  // Whether this run has staged or committed anything.
  std::set<std::string> detected_;
};

// Runs `body` and returns Finish(), whatever it throws.
Summary Coordinate(Job job, Observer& observer, const std::function<void(Coordinator&)>& body);

// Whether it is standard input or another pipe, whose path says nothing about its rows.
bool IsPipe(const Job& job, const Input& input);

// The key of a job that is told apart by its name if it has one, else by `inputs`, its query, its
// method, and whether it loads again or replaces.
std::string JobKey(const Job& job, const std::vector<std::string>& inputs);

}  // namespace partload::job
