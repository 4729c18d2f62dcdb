#pragma once

#include <memory>

#include "build/builder.h"

namespace partload::job {

// For Method::kInsert, in place of build::NewPartBuilder. Each BuiltPart is a file for
// insert::Spool.
std::unique_ptr<build::Builder> NewInsertBuilder(build::BuildContext context);

}  // namespace partload::job
