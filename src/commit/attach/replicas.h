// The replicas of a Replicated table that we did not attach on.
#pragma once

#include <set>
#include <string>

#include "commit/context.h"

namespace partload::commit {

// Whether a replica other than `source` comes to have this very part within a short wait. Replicas
// learn of parts only from Keeper, so that proves the commit. False proves nothing.
bool FindOnOtherReplicas(const Context& context, const Shard& shard, const Replica& source,
                         const journal::PartRecord& record);

// Waits until the shard's other replicas have all that `source` has in these partitions. The rows
// are committed either way, so a replica that is down or slow is only reported.
void AwaitReplicas(const Context& context, const Shard& shard, const Replica& source,
                   const std::set<std::string>& partitions);

}  // namespace partload::commit
