// Everything that a worker needs to stage any batch of a job.
#pragma once

#include <string>

#include "model/options.h"
#include "model/placement.h"
#include "model/recipe.h"

namespace partload {

constexpr int kPlanVersion = 1;

// How the user asks to reach the servers. Each run may ask otherwise. What a process finds out for
// itself, such as that a node is local, is in store::Nodes and is never stored.
struct Access {
  ServerOptions server;
  ShipOptions ship;
  Patience patience;
};

struct Plan {
  std::string job_id;  // Lower-case letters and digits only, because staged names hold it.
  Recipe recipe;
  Placement placement;
  Access access;
};

}  // namespace partload
