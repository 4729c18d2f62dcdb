#include "commit/views.h"

#include <set>

#include "base/text.h"

namespace partload::commit {

std::string ViewNames(const Layout& layout) {
  std::set<std::string> views(layout.target.views.begin(), layout.target.views.end());
  views.insert(layout.local.views.begin(), layout.local.views.end());
  return Join({views.begin(), views.end()}, ", ");
}

Check CheckViews(const Job& job, const Plan& plan) {
  if (const std::string ignored = ViewNames(plan.recipe.layout);
      job.ignore_views && !ignored.empty())
    return {"views", Check::Level::kWarn, "attached parts feed no materialized view: " + ignored};
  std::set<std::string> fed;
  for (const View& view : plan.recipe.views) fed.insert(view.name);
  if (fed.empty()) return {"views", Check::Level::kOk, "no materialized views"};
  return {"views", Check::Level::kOk, "building parts for " + Join({fed.begin(), fed.end()}, ", ")};
}

}  // namespace partload::commit
