// Whether a view's rows land in the partition that has the same id as that of the rows they came
// from. Only then does replacing a partition of the source say what to replace in the target.
#pragma once

#include <string>

#include "model/table.h"

namespace partload::commit {

// False wherever it cannot be proved from the two partition keys and the view's SELECT.
bool PartitionsCorrespond(const Table& source, const std::string& select, const Table& target);

}  // namespace partload::commit
