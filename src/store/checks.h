// The prechecks of shipping.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "plan/check.h"
#include "plan/plan.h"
#include "store/shell/nodes.h"

namespace partload::store {

// Settles how each replica without a `problem` is reached, by setting Replica::local, and checks
// the destinations: login, tools, write access, and room for `expected_bytes` spread by weight.
// Leaves nothing behind. `server_sees` says whether that server lists a directory of this name
// in the table's detached/, or nothing if it cannot tell. It proves that a path here is the
// server's own folder and not a namesake.
using ServerSees = std::function<std::optional<bool>(const Replica&, const std::string& name)>;
std::vector<Check> CheckDestinations(Plan& plan, Nodes& nodes, uint64_t expected_bytes,
                                     const ServerSees& server_sees);

}  // namespace partload::store
