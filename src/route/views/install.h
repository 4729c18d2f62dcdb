#pragma once

#include <cstdint>

#include "engine/engine.h"
#include "model/recipe.h"

namespace partload::route {

// Gives the engine the recipe's copies and functions, and drops other copies. What it has already
// costs nothing. Returns the memory that they take. Throws kCheck if the engine refuses one.
uint64_t InstallLookups(const engine::Engine& engine, const Recipe& recipe);

}  // namespace partload::route
