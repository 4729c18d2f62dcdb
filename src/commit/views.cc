#include "commit/views.h"

#include <set>

#include "base/text.h"

namespace partload::commit {

std::string ViewNames(const Layout& layout) {
  std::set<std::string> views(layout.target.views.begin(), layout.target.views.end());
  views.insert(layout.local.views.begin(), layout.local.views.end());
  return Join({views.begin(), views.end()}, ", ");
}

}  // namespace partload::commit
