#pragma once

#include <string>

namespace partload::write {

// Throws kTemporary unless each file of the part in `directory` has the size that its checksums.txt
// gives. The engine overlooks a write that fails, as on a full disk, and finishes the part anyway.
void CheckFileSizes(const std::string& directory);

}  // namespace partload::write
