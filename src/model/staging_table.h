// The definition of a table in which parts wait on a server.
#pragma once

#include <string>

#include "model/table.h"

namespace partload {

// Plain MergeTree, with the local table's columns, keys and settings, and without merges.
std::string StagingTableQuery(const Layout& layout, const std::string& database,
                              const std::string& name);

}  // namespace partload
