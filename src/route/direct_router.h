#pragma once

#include <memory>
#include <vector>

#include "route/router.h"

namespace partload::route {

// Routes rows without giving them to the engine: it evaluates only the shard and the partition,
// from the columns that those read. Each bucket comes out by itself, sorted where the key is
// simple.
//
// It takes only blocks with these fields, whose masks are all 0. Null if the table or a type needs
// the EngineRouter.
std::unique_ptr<Router> NewDirectRouter(const RouterContext& context,
                                        const std::vector<types::Field>& fields);

}  // namespace partload::route
