#pragma once

#include <memory>

#include "model/plan.h"
#include "write/builder.h"

namespace partload::worker {

// For Method::kInsert, in place of write::NewPartBuilder. Each BuiltPart is a file for
// commit::Spool.
std::unique_ptr<write::Builder> NewInsertBuilder(const Plan& plan, write::BuildContext context);

}  // namespace partload::worker
