// Makes the column that reads values of a type.
#pragma once

#include <memory>

#include "types/column.h"

namespace partload::types {

// Throws kCheck if the type's time zone is unknown, and kUsage for a bad date format.
std::unique_ptr<Column> NewColumn(const Type& type, const Spelling& spelling);

}  // namespace partload::types
