// A view's SELECT, as the engine runs it.
#pragma once

#include <string>

#include "model/recipe.h"

namespace partload::route {

// The SELECT of the recipe's view number `view` for one shard of its source, or for shard 0 if it
// comes before sharding. It reads the engine's table `rows` in place of `source`, and the copies.
// Throws kCheck, with the reason, if only the server could give its result.
std::string ViewSelect(const Recipe& recipe, int view, int shard, const Table& source,
                       const std::string& rows);

}  // namespace partload::route
