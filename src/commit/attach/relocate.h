#pragma once

#include <optional>
#include <vector>

#include "commit/context.h"

namespace partload::commit {

// If replica `from` of a Replicated table is down or read-only, copies the parts that it has not
// attached from its node to a healthy replica, records that, leaves only those in `parts`, and
// returns that replica. Returns nothing if `from` is healthy, no other is, its node is out of
// reach, or a part's outcome there is unknown.
std::optional<int> Relocate(const Context& context, const Shard& shard, int from,
                            std::vector<journal::PartRecord>& parts);

}  // namespace partload::commit
