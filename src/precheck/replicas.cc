#include "precheck/replicas.h"

#include <fmt/core.h>

#include <algorithm>

#include "placement/method_planners.h"

namespace partload::precheck {

std::vector<Check> CheckReplicas(const placement::Draft& draft) {
  std::vector<Check> checks;
  if (!draft.discovery.disagreement.empty() && draft.why_through_target.empty()) {
    checks.push_back({"replicas", Check::Level::kFail, draft.discovery.disagreement,
                      "give the table one definition on every server"});
  }
  for (const Shard& shard : draft.plan.placement.shards) {
    for (const Replica& replica : shard.replicas) {
      if (replica.problem.empty()) continue;
      checks.push_back({"replicas", Check::Level::kWarn,
                        fmt::format("leaving out {}: {}", replica.endpoint, replica.problem)});
    }
  }
  std::ranges::move(placement::PlannerFor(draft.plan.recipe.method).CheckEntry(draft),
                    std::back_inserter(checks));
  const auto to_all = [](const Shard& shard) { return shard.destinations.size() > 1; };
  if (!draft.discovery.knows_internal_replication &&
      std::ranges::any_of(draft.plan.placement.shards, to_all)) {
    checks.push_back({"replicas", Check::Level::kWarn,
                      "this server does not show internal_replication; taking it to be false, so "
                      "every replica gets the rows"});
  }
  return checks;
}

}  // namespace partload::precheck
