#include "model/plan.h"

#include <algorithm>

namespace partload {

std::optional<Plan> TablePlan(const Plan& plan, const std::string& key) {
  const Placement* placement = FindPlacement(plan, key);
  if (placement == nullptr) return std::nullopt;
  const Recipe& recipe = plan.recipe;
  const Layout& layout =
      key == plan.table ? recipe.layout : std::ranges::find(plan.fed, key, &FedTable::key)->layout;
  return Plan{.job_id = plan.job_id,
              .recipe = {recipe.method, layout, recipe.read, recipe.build},
              .placement = *placement,
              .access = plan.access,
              .table = key};
}

std::vector<Plan> TablePlans(const Plan& plan) {
  std::vector<Plan> plans = {TablePlan(plan, plan.table).value()};
  for (const FedTable& table : plan.fed) plans.push_back(TablePlan(plan, table.key).value());
  std::erase_if(plans, [](const Plan& each) { return !each.recipe.stages_rows(); });
  return plans;
}

std::string LabelOf(const Plan& plan, const std::string& key) {
  const Table& own = plan.recipe.layout.target;
  if (key == plan.table) return own.database + "." + own.name;
  // A stream may have fed a table whose view has gone since.
  const auto found = std::ranges::find(plan.fed, key, &FedTable::key);
  return found == plan.fed.end() ? key : found->label;
}

const Placement* FindPlacement(const Plan& plan, const std::string& key) {
  if (key == plan.table) return &plan.placement;
  const auto found = std::ranges::find(plan.fed, key, &FedTable::key);
  return found == plan.fed.end() ? nullptr : &found->placement;
}

std::vector<std::pair<std::string, Placement*>> Placements(Plan& plan) {
  std::vector<std::pair<std::string, Placement*>> placements = {{plan.table, &plan.placement}};
  for (FedTable& table : plan.fed) placements.emplace_back(table.key, &table.placement);
  return placements;
}

const std::string& TableNameOf(const Plan& plan, const Replica& replica) {
  for (const FedTable& table : plan.fed) {
    for (const Shard& shard : table.placement.shards) {
      if (!replica.table_id.empty() &&
          std::ranges::count(shard.replicas, replica.table_id, &Replica::table_id) > 0) {
        return table.layout.local.name;
      }
    }
  }
  return plan.recipe.layout.local.name;
}

}  // namespace partload
