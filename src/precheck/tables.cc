#include "precheck/tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "model/copies.h"
#include "model/definition.h"
#include "placement/method_planners.h"
#include "route/expression.h"
#include "write/checks.h"

namespace partload::precheck {
namespace {

constexpr char kWaysAroundViews[] =
    "use --method insert, or --ignore-views to load without any view";

bool IsOldStyle(const Layout& layout) {
  return layout.local.engine.ends_with("MergeTree") &&
         Definition::Parse(layout.local.create_query).old_style();
}

// What is wrong with a table, or "".
std::string ProblemOfFedTable(const Plan& plan, const FedTable& fed) {
  const Layout& layout = fed.layout;
  const Table& local = layout.local;
  if (!local.engine.ends_with("MergeTree") && !local.discards()) {
    return fmt::format("{}.{} has the engine {}, which takes no attached parts", local.database,
                       local.name, local.engine);
  }
  // The engine takes such a table's settings from its configuration, for all its tables.
  if (IsOldStyle(layout) || IsOldStyle(plan.recipe.layout))
    return "a table has the old MergeTree(date, ...) syntax";
  Plan table = BuildPlan(plan, fed.key);
  if (!layout.target.distributed()) PinToShard(table.recipe.layout, 1);
  for (const Check& check : write::CheckTableForParts(table)) {
    if (check.level == Check::Level::kFail) return check.message;
  }
  return "";
}

}  // namespace

Check FailureOf(const Error& refusal) {
  const bool of_view = Contains(refusal.message(), "the view ");
  const std::string fix = of_view ? kWaysAroundViews : "use --method insert";
  return {of_view ? "views" : "expressions", Check::Level::kFail, refusal.message(),
          refusal.hint().empty() ? fix : refusal.hint() + "; or " + fix};
}

std::vector<Check> CheckTables(const placement::Draft& draft) {
  const Plan& plan = draft.plan;
  if (draft.lookup_refusal) return {FailureOf(*draft.lookup_refusal)};
  Plan own = BuildPlan(plan, "");
  own.recipe.views = plan.recipe.views;
  std::vector<Check> checks = placement::PlannerFor(plan.recipe.method).CheckTable(own);
  for (const FedTable& table : plan.fed) {
    const std::string problem = ProblemOfFedTable(plan, table);
    if (problem.empty()) continue;
    const View& view = *std::ranges::find(plan.recipe.views, table.key, &View::target);
    checks.push_back({"views", Check::Level::kFail,
                      fmt::format("cannot feed the view {}: {}", view.name, problem),
                      kWaysAroundViews});
  }
  const Lookups& lookups = plan.recipe.lookups;
  for (const std::string& function : lookups.functions) {
    const std::string need = route::ServerOnlyIn(WithCopies(function, "default", lookups));
    if (need.empty()) continue;
    checks.push_back({"expressions", Check::Level::kFail,
                      fmt::format("only the server has {}, in: {}", need, function),
                      "use --method insert"});
  }
  if (lookups.copies.empty()) return checks;
  if (!plan.recipe.build.clickhouse_local.empty() &&
      std::ranges::count(lookups.bindings, -1, &Binding::view) > 0) {
    checks.push_back({"builder", Check::Level::kFail,
                      "a table's definition uses a dictionary or another table, and only the "
                      "embedded engine gets a copy",
                      "leave out --clickhouse-local, or use --method insert"});
  }
  std::set<std::string> names;
  for (const Binding& binding : lookups.bindings) names.insert(binding.name);
  uint64_t bytes = 0;
  for (const Copy& copy : lookups.copies) bytes += copy.bytes;
  checks.push_back(
      {"lookups", Check::Level::kOk,
       fmt::format("copied {}: {} of at most {}", Join({names.begin(), names.end()}, ", "),
                   FormatSize(bytes), FormatSize(kMostCopiedBytes))});
  return checks;
}

}  // namespace partload::precheck
