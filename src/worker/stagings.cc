#include "worker/stagings.h"

#include "worker/graph_staging.h"
#include "worker/insert_staging.h"
#include "worker/part_staging.h"
#include "worker/rehearsal_staging.h"

namespace partload::worker {

std::unique_ptr<Staging> NewStaging(const Plan& plan, const store::ShipContext& context,
                                    bool trial) {
  const auto make = [&](const Plan& table) -> std::unique_ptr<Staging> {
    if (table.recipe.method == Method::kInsert) return std::make_unique<InsertStaging>(table);
    if (!table.placement.spool_dir.empty()) return std::make_unique<RehearsalStaging>(table);
    return std::make_unique<PartStaging>(table, context);
  };
  if (plan.fed.empty() && plan.recipe.lookups.empty()) return make(plan);
  return std::make_unique<GraphStaging>(plan, make, trial);
}

engine::EngineOptions EngineOptionsFor(const Plan& plan, const std::string& path) {
  const Layout layout = EngineRecipe(plan).layout;
  return plan.recipe.method == Method::kInsert ? write::EngineForRouting(layout, path)
                                               : write::EngineForParts(layout, path);
}

}  // namespace partload::worker
