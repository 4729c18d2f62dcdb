#include "precheck/prechecks.h"

#include <algorithm>

#include "commit/committers.h"
#include "precheck/grants.h"
#include "precheck/replicas.h"
#include "precheck/server.h"
#include "precheck/tables.h"

namespace partload::precheck {

std::vector<Check> CheckCluster(const Job& job, const cluster::Servers& servers,
                                const placement::Draft& draft) {
  std::vector<Check> checks = {CheckServer(draft)};
  std::ranges::move(CheckReplicas(draft), std::back_inserter(checks));
  std::set<std::string> asked;
  const auto check = [&](const Plan& table) {
    std::vector<Check> found = {CheckGrants(job, servers, table, asked)};
    std::ranges::move(commit::CommitterFor(job).Precheck(job, servers, table),
                      std::back_inserter(found));
    return found;
  };
  for (Check& own : check(draft.plan)) {
    checks.push_back(own.id == "views" && draft.view_refusal ? FailureOf(*draft.view_refusal)
                                                             : std::move(own));
  }
  for (const Plan& table : TablePlans(draft.plan)) {
    if (table.table.empty() || !table.recipe.layout.local.engine.ends_with("MergeTree")) continue;
    for (Check& found : check(table)) {
      found.message.insert(0, table.recipe.layout.local.name + ": ");
      if (found.level != Check::Level::kOk) checks.push_back(std::move(found));
    }
  }
  return checks;
}

}  // namespace partload::precheck
