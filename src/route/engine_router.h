#pragma once

#include <memory>

#include "route/router.h"

namespace partload::route {

// Routes any block for any table, in the engine. They pass through tables that stand for the
// target and the local table, so each default is evaluated once, and wait in a Memory table.
std::unique_ptr<Router> NewEngineRouter(RouterContext context);

}  // namespace partload::route
