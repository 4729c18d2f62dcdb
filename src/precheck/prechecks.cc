#include "precheck/prechecks.h"

#include <algorithm>

#include "commit/committers.h"
#include "precheck/grants.h"
#include "precheck/replicas.h"
#include "precheck/server.h"

namespace partload::precheck {

std::vector<Check> CheckCluster(const Job& job, const cluster::Servers& servers,
                                const placement::Draft& draft) {
  std::vector<Check> checks = {CheckServer(draft)};
  std::ranges::move(CheckReplicas(draft), std::back_inserter(checks));
  checks.push_back(CheckGrants(job, servers, draft.plan));
  std::ranges::move(commit::CommitterFor(job).Precheck(job, servers, draft.plan),
                    std::back_inserter(checks));
  return checks;
}

}  // namespace partload::precheck
