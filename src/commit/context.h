// What every step of a commit works with.
#pragma once

#include <functional>

#include "base/retry.h"
#include "cluster/client.h"
#include "journal/job_log.h"
#include "model/plan.h"
#include "store/shell/nodes.h"

namespace partload::commit {

struct Context {
  const Job& request;
  // Both are for one table: see TablePlan() and JobLog::ForTable().
  const Plan& plan;
  journal::JobLog& log;
  const cluster::Servers& servers;
  store::Nodes& nodes;
  std::string work_dir;
  Notify notify;
  std::function<void(size_t parts)> attached;  // For progress; called from any thread.

  RetryPolicy retry_policy() const { return {.retries = plan.access.patience.retries}; }
};

// A name for a table of the commit's own, beside the one that it commits to.
std::string StagingName(const Plan& plan);

// The parts of a commit that go to one replica, in input order.
struct ReplicaParts {
  const Shard* shard = nullptr;
  int replica = 0;
  std::vector<journal::PartRecord> parts;

  const Replica& its_replica() const { return shard->replicas.at(replica); }
};

// One for each destination, and for each other replica that has parts.
std::vector<ReplicaParts> GroupByReplica(const Plan& plan,
                                         const std::vector<journal::PartRecord>& parts);

// Runs `question`. If it fails, that is only reported: a job must be able to end without its
// servers.
void AskIfPossible(const Context& context, const std::function<void()>& question);

// Records that a replica may hold things of this job, even once it is no longer a destination.
void MarkVisited(journal::JobLog& log, int shard, int replica);
// The destinations, and the replicas that were marked.
std::vector<const Replica*> VisitedReplicas(const Context& context);

}  // namespace partload::commit
