// A plan in the making, with what was found out on the way to it.
#pragma once

#include <optional>
#include <string>

#include "base/error.h"
#include "cluster/discover.h"
#include "model/plan.h"

namespace partload::placement {

struct Draft {
  cluster::Discovery discovery;  // As the servers describe it.
  Plan plan;                     // Without a job id.
  // Why the plan inserts into the Distributed table itself and not into the shards, or "".
  std::string why_through_target;
  // Why the plan lacks the table's views, and why it lacks its lookups.
  std::optional<Error> view_refusal;
  std::optional<Error> lookup_refusal;
};

}  // namespace partload::placement
