#pragma once

#include <string>

#include "cluster/client.h"
#include "model/plan.h"

namespace partload::placement {

// Copies the dictionaries, tables and SQL functions that the plan's views, defaults, constraints
// and sharding keys use, each from the servers that would evaluate them. `entry` is the endpoint
// that an INSERT would be sent to. Throws kCheck, with the names and the reason, if it cannot.
Lookups CopyLookups(const cluster::Servers& servers, const Plan& plan, const std::string& entry);

}  // namespace partload::placement
