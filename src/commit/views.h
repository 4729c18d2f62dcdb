#pragma once

#include <string>

#include "model/check.h"
#include "model/job.h"

namespace partload::commit {

// The names of the materialized views that an INSERT into the table feeds, for a message. Empty if
// there are none.
std::string ViewNames(const Layout& layout);

// The check "views", for a committer of parts.
Check CheckViews(const Job& job, const Plan& plan);

}  // namespace partload::commit
