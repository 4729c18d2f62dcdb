#include "format/target.h"

#include "types/range.h"

namespace partload::format {

Target TargetOf(const Plan& plan) {
  return {plan.layout.target.columns,
          plan.layout.time_zone.empty() ? "UTC" : plan.layout.session_zone(), plan.read,
          types::HasFarYears(plan.layout.version)};
}

}  // namespace partload::format
