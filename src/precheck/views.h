#pragma once

#include "model/check.h"
#include "model/job.h"

namespace partload::precheck {

// "views": whether the table's materialized views will get their rows.
Check CheckViews(const Job& job, const Layout& layout);

}  // namespace partload::precheck
