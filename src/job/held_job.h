// A job whose lock this process holds, and the steps that change its state.
#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "commit/context.h"
#include "job/reporter.h"
#include "journal/ledger.h"
#include "placement/planner.h"

namespace partload::job {

// What a run's jobs share.
struct Services {
  placement::Planner& planner;
  journal::Journal& journal;
  Reporter& reporter;
  std::vector<std::string> table_ids;
  std::string work_dir;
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

  commit::Context ContextFor(const Plan& plan);
  // Null unless the job has one.
  journal::Ledger* ledger();
  // Retries temporary failures of `step`, as the plan says.
  void RetryStep(std::string_view action, const std::function<void()>& step);

  // Looks at the cluster again, and leaves destinations that have gone down for healthy replicas.
  // Throws kCheck if the table or the cluster has changed. Any thread may call it.
  void CheckClusterAgain();

  // Marks a replica as one that may hold directories of this job.
  void Visit(int shard, int replica);
  // Removes the job's directories and files, wherever they are. Failures are only reported, since
  // `status` finds what remains.
  struct Swept {
    uint64_t directories = 0;
    bool whole = true;
  };
  Swept Sweep();
  // Forgets and sweeps what is staged and not decided.
  Swept Discard();
  // Ends the job. With `forget`, one that committed nothing leaves no record.
  void End(journal::JobState state, bool forget);
  // Gives a decided commit up, with whatever it has attached.
  Swept Abandon();

 private:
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
