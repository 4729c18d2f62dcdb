#include "format/target.h"

#include "types/range.h"

namespace partload::format {

Target TargetOf(const Recipe& recipe) {
  Target target{recipe.layout.target.columns, "UTC", recipe.read,
                types::HasFarYears(recipe.layout.version)};
  if (!recipe.layout.time_zone.empty()) {
    target.time_zone = recipe.layout.session_zone();
    target.server_zone = recipe.layout.time_zone;
  }
  return target;
}

}  // namespace partload::format
