#pragma once

#include <memory>

#include "write/builder.h"

namespace partload::worker {

// For Method::kInsert, in place of write::NewPartBuilder. Each BuiltPart is a file for
// commit::Spool.
std::unique_ptr<write::Builder> NewInsertBuilder(write::BuildContext context);

}  // namespace partload::worker
