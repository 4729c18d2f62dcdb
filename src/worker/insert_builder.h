#pragma once

#include <memory>

#include "build/builder.h"

namespace partload::worker {

// For Method::kInsert, in place of build::NewPartBuilder. Each BuiltPart is a file for
// commit::Spool.
std::unique_ptr<build::Builder> NewInsertBuilder(build::BuildContext context);

}  // namespace partload::worker
