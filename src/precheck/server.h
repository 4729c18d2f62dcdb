#pragma once

#include "placement/planner.h"

namespace partload::precheck {

// "server": says which release and cluster were found.
Check CheckServer(const placement::Draft& draft);

}  // namespace partload::precheck
