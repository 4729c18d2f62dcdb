// Worker processes on this machine, each with its own engine.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <vector>

#include "executor/executor.h"
#include "worker/batch_stager.h"
#include "worker/channel.h"
#include "worker/resources.h"

namespace partload::executor {

// Workers start when first needed, inherit our standard input, and are replaced after any failure.
// A worker that dies, or is silent or gets nowhere for the time-out, gives a kTemporary error. So
// does input that is too large for one worker's share of memory; from then on one worker at a time
// runs, with the shares of all.
class WorkerPool : public Executor {
 public:
  WorkerPool(std::string work_dir, Duration timeout);
  ~WorkerPool() override;

  // Starts workers until there are `count`, so that they are ready when needed.
  void Warm(int count);
  // Must come before any work, and when none is under way.
  void Configure(const std::shared_ptr<const Plan>& plan, const Secrets& secrets,
                 const worker::WorkerShares& shares);
  // Gives the words of store::Nodes::KnownLocal() to every worker, when no work is under way.
  void ShareAccess(worker::Message words);
  // Gives the words of store::Nodes::Lend() to one idle worker, after Configure().
  void LendConnections(worker::Message words);

  int width() const override { return shares_.workers; }
  Manifest Stage(const std::shared_ptr<const Plan>& plan, const worker::StageTask& task,
                 const worker::StageListener& listener) override;
  void Cancel() override { cancelled_ = true; }

  worker::Trial Try(const Batch& sample);
  // See BatchStager::Query().
  std::string Query(const std::shared_ptr<const Plan>& plan, const std::vector<StagedPart>& parts,
                    const std::string& select);
  std::vector<Slice> CutRanges(const format::RangeRequest& request);

  // Tells the idle workers to end, without waiting for them.
  void Dismiss();

 private:
  struct Worker;

  std::unique_ptr<Worker> Acquire(bool alone);
  void Brief(Worker& worker, const std::shared_ptr<const Plan>& plan);
  // `request` asks for work on `batch`.
  worker::Message Call(const std::shared_ptr<const Plan>& plan, const Batch& batch,
                       const worker::Message& request, const worker::StageListener& listener);
  worker::Message Await(std::unique_ptr<Worker> worker, const Batch& batch,
                        const worker::StageListener& listener);

  const std::string work_dir_;
  const Duration timeout_;
  std::shared_ptr<const Plan> plan_;
  std::string secrets_json_;
  worker::Message access_ = {"access"};
  worker::WorkerShares shares_;
  std::atomic<bool> cancelled_ = false;
  std::shared_mutex turn_;  // Held during a call: shared, or alone once `narrow_` is set.
  std::atomic<bool> narrow_ = false;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Worker>> idle_;
  std::vector<std::unique_ptr<Worker>> dismissed_;
};

}  // namespace partload::executor
