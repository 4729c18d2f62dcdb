// The errors of a commit that cannot yet, or cannot ever, learn what became of a part.
#pragma once

#include <string>

#include "base/error.h"
#include "model/manifest.h"
#include "model/placement.h"

namespace partload::commit {

// For a replica whose ReplicaState is `checking`. It is temporary.
Error StillChecking(const Replica& replica);

// Exit 7. `how_to_look` tells the operator how to find the answer; this adds how to record it.
Error Unsettled(const std::string& job_id, const Replica& replica, const StagedPart& part,
                const std::string& cause, const std::string& how_to_look);

}  // namespace partload::commit
