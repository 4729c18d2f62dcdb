// The prechecks of shipping.
#pragma once

#include <vector>

#include "store/part_store.h"

namespace partload::store {

// Chooses the store of each destination, and checks it: login, tools, write access, and room for
// `expected_bytes` spread by weight. `nodes` learns which of them are local. Leaves nothing behind.
std::vector<Check> CheckDestinations(const Plan& plan, Nodes& nodes, uint64_t expected_bytes,
                                     const ServerSees& server_sees);

}  // namespace partload::store
