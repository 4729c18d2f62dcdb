// The cluster as one run sees it: who is there, who gets the parts, and how each is reached.
#pragma once

#include <string>
#include <vector>

#include "cluster/discovery_cache.h"
#include "model/check.h"
#include "model/job.h"
#include "store/shell/nodes.h"

namespace partload::placement {

struct Draft {
  cluster::Discovery discovery;  // As the servers describe it.
  Plan plan;                     // Without a job id.
  // Why the plan inserts into the Distributed table itself and not into the shards, or "".
  std::string why_through_target;
};

class Planner {
 public:
  explicit Planner(const Job& job);

  // Discovers the job's table and chooses destinations; those of `earlier` where they are healthy.
  // A shard that has no healthy choice has none.
  Draft Look(const Plan* earlier = nullptr);

  // Chooses each replica's disk, that of `earlier` while it has room; settles how each replica is
  // reached; and checks the destinations' nodes.
  std::vector<Check> Reach(Plan& plan, uint64_t expected_bytes, const Plan* earlier = nullptr);

  // Has nodes() work out how to reach a replica of this job's plan when it first needs to.
  void ReachOnDemand(const Plan& plan);

  // The ids by which the journal and the ledger know the table. Those of a table without a UUID
  // are exact only after Reach().
  std::vector<std::string> TableIds(const Draft& draft, bool reached);

  const cluster::Servers& servers() const { return servers_; }
  store::Nodes& nodes() { return nodes_; }

 private:
  const Job& job_;
  cluster::Servers servers_;
  cluster::DiscoveryCache discovery_;
  store::Nodes nodes_;
};

// Throws kTemporary, naming each replica's problem, if a shard that takes rows has no destination.
void RequireDestinations(const Placement& placement, bool even_of_weight_zero);

// Gives `plan` what may differ between runs: where each replica answers, and whether it is up. Each
// replica keeps its disk, which is where its staged parts are.
void UpdateReplicas(Plan& plan, const Plan& now);

}  // namespace partload::placement
