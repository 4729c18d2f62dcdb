// A job whose lock this process holds, and the steps that change its state.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "commit/committers.h"
#include "job/reporter.h"
#include "journal/ledger.h"
#include "placement/planner.h"

namespace partload::job {

// What a run's jobs share.
struct Services {
  placement::Cluster& cluster;
  journal::Journal& journal;
  Reporter& reporter;
  std::vector<std::string> table_ids;
  std::string work_dir;
  std::function<const commit::Committer&(const Job&)> committer_for = commit::CommitterFor;
  Clock* clock = &Clock::Real();
};

class HeldJob {
 public:
  HeldJob(Services& services, const std::string& id, File lock);

  const std::string& id() const { return log_.id(); }
  journal::JobLog& log() { return log_; }
  Services& services() { return services_; }
  const Job& request() const { return request_; }
  // Any thread may call it.
  std::shared_ptr<const Plan> plan() const;
  // Records it. Replicas that stop being destinations are still swept later.
  void SetPlan(Plan plan);
  void SetRequest(const Job& request);

  const commit::Committer& committer() const { return services_.committer_for(request_); }
  // Runs `step` for each table of `plan` that gets rows, sources first.
  void ForEachTable(const Plan& plan, const std::function<void(const commit::Context&)>& step);
  // Null unless the job has one.
  journal::Ledger* ledger();
  // Retries temporary failures of `step`, as the plan says.
  void RetryStep(std::string_view action, const std::function<void()>& step);

  // Looks at the cluster again, and leaves destinations that have gone down for healthy replicas.
  // Throws kCheck if the table or the cluster has changed. Any thread may call it.
  void CheckClusterAgain();

  // The last slice cut from each unfinished input, committed or not. Cutting goes on behind them.
  std::vector<Slice> Positions() const;

  // Why a stream should wait before it stages more, or "".
  std::string Congestion();

  // Removes what the job has staged, and its unpublished rejects.
  commit::Swept Sweep();
  // Forgets and sweeps what is staged and not decided.
  commit::Swept Discard();
  // Ends the job. With `forget`, one that committed nothing leaves no record.
  void End(journal::JobState state, bool forget);
  // Gives a decided commit up, with whatever it has attached.
  commit::Swept Abandon();

 private:
  void Withdraw();

  Services& services_;
  File lock_;
  journal::JobLog log_;
  Job request_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Plan> plan_;
  std::mutex reconsidering_;
  std::optional<journal::Ledger> ledger_;
};

}  // namespace partload::job
