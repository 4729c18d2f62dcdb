// Takes finished parts out of a table's folder.
#pragma once

#include <string>
#include <vector>

#include "model/manifest.h"
#include "model/table.h"

namespace partload::write {

// Moves the parts in `table_dir` into new directories in `work_dir`, oldest first. Where parts
// were merged, only the result is taken. Nothing may read them through the table afterwards.
std::vector<BuiltPart> TakeParts(const std::string& table_dir, int shard,
                                 const std::string& work_dir);

// Makes the files outside a part's checksums what its shard expects.
void FitToShard(const BuiltPart& part, const Layout& layout);

}  // namespace partload::write
