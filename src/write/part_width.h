// A wide part has two files for each of a column's streams, all open and buffered while it is
// written. A compact part has two in all. Servers take either kind, whatever its size.
#pragma once

#include <cstdint>

#include "model/definition.h"
#include "model/table.h"
#include "route/budget.h"

namespace partload::write {

// Changes a builder table's `settings` so that it writes only compact parts, if wide ones would
// take more memory than the budget has, or more than `most_files` open files. Throws kCheck if the
// files are too few and the table or a server can have no compact parts.
void FitPartWidth(const Layout& layout, const route::Budget& budget, uint64_t most_files,
                  Settings& settings);

}  // namespace partload::write
