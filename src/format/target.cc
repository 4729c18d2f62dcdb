#include "format/target.h"

#include "types/range.h"

namespace partload::format {

Target TargetOf(const Plan& plan) {
  Target target{plan.layout.target.columns, "UTC", plan.read,
                types::HasFarYears(plan.layout.version)};
  if (!plan.layout.time_zone.empty()) {
    target.time_zone = plan.layout.session_zone();
    target.server_zone = plan.layout.time_zone;
  }
  return target;
}

}  // namespace partload::format
