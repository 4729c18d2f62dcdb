// Most views read few of their table's columns, and the engine need not be given the others.
#pragma once

#include <string>
#include <vector>

#include "model/table.h"

namespace partload::route {

// Takes out of both tables the columns that cannot matter to these SELECTs, to the sharding key or
// to a constraint. It may keep too many, never too few.
void KeepReadColumns(const std::vector<std::string>& selects, Layout& layout);

}  // namespace partload::route
