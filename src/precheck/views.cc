#include "precheck/views.h"

#include <set>

#include "base/text.h"

namespace partload::precheck {

Check CheckViews(const Job& job, const Layout& layout) {
  std::set<std::string> views(layout.target.views.begin(), layout.target.views.end());
  views.insert(layout.local.views.begin(), layout.local.views.end());
  if (views.empty()) return {"views", Check::Level::kOk, "no materialized views"};
  const std::string names = Join({views.begin(), views.end()}, ", ");
  if (job.method == Method::kInsert)
    return {"views", Check::Level::kOk, "the INSERTs feed " + names};
  const std::string message = "attached parts feed no materialized view: " + names;
  if (job.ignore_views) return {"views", Check::Level::kWarn, message};
  return {"views", Check::Level::kFail, message,
          "use --method insert to feed them, or --ignore-views to load without them"};
}

}  // namespace partload::precheck
