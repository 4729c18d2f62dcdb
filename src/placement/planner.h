// The cluster as one run sees it: who is there, who gets the parts, and how each is reached.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cluster/discovery_cache.h"
#include "cluster/view_graph.h"
#include "model/check.h"
#include "model/job.h"
#include "placement/draft.h"
#include "store/shell/nodes.h"

namespace partload::placement {

// All that a job asks about the cluster once it has a plan, so that a test can play the cluster.
class Cluster {
 public:
  virtual ~Cluster() = default;

  // Discovers the job's table and chooses destinations; those of `earlier` where they are healthy.
  // A shard that has no healthy choice has none.
  virtual Draft Look(const Plan* earlier) = 0;

  // Chooses each replica's disk, that of `earlier` while it has room; settles how each replica is
  // reached; and checks the destinations' nodes.
  virtual std::vector<Check> Reach(Plan& plan, uint64_t expected_bytes, const Plan* earlier) = 0;

  // Has nodes() work out how to reach a replica of this job's plan when it first needs to.
  virtual void ReachOnDemand(const Plan& plan) = 0;

  virtual const cluster::Servers& servers() const = 0;
  virtual store::Nodes& nodes() = 0;
};

// Asks the real servers.
class Planner final : public Cluster {
 public:
  explicit Planner(const Job& job);

  Draft Look(const Plan* earlier = nullptr) override;
  std::vector<Check> Reach(Plan& plan, uint64_t expected_bytes,
                           const Plan* earlier = nullptr) override;
  void ReachOnDemand(const Plan& plan) override;

  // Adds the lookups, which Look() leaves out, or else `lookup_refusal`.
  void CopyLookups(Draft& draft);

  // The ids by which the journal and the ledger know the table. Those of a table without a UUID
  // are exact only after Reach().
  std::vector<std::string> TableIds(const Draft& draft, bool reached);

  const cluster::Servers& servers() const override { return servers_; }
  store::Nodes& nodes() override { return nodes_; }

 private:
  const Job& job_;
  cluster::Servers servers_;
  cluster::DiscoveryCache discovery_;
  cluster::ViewGraphCache views_;
  store::Nodes nodes_;
};

// Throws kTemporary, naming each replica's problem, if a shard that takes rows has no destination.
void RequireDestinations(const Plan& plan, bool even_of_weight_zero);

// Gives `plan` what may differ between runs: where each replica answers, and whether it is up. Each
// replica keeps its disk, which is where its staged parts are.
void UpdateReplicas(Plan& plan, const Plan& now);

}  // namespace partload::placement
