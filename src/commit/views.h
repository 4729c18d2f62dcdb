#pragma once

#include <string>

#include "model/table.h"

namespace partload::commit {

// The names of the materialized views that an INSERT into the table feeds, for a message. Empty if
// there are none.
std::string ViewNames(const Layout& layout);

}  // namespace partload::commit
