#pragma once

#include <memory>

#include "build/router.h"

namespace partload::build {

// Routes any block for any table, in the engine. They pass through tables that stand for the
// target and the local table, so each default is evaluated once, and wait in a Memory table.
std::unique_ptr<Router> NewEngineRouter(RouterContext context);

}  // namespace partload::build
