#pragma once

#include <string>

#include "route/row_path.h"
#include "route/scratch_database.h"

namespace partload::route {

// SQL for a row's slot, over the target's columns. Asks the engine for the sharding key's type.
std::string SlotExpressionFor(const RowPath& row_path, ScratchDatabase& scratch);

}  // namespace partload::route
