#pragma once

#include "placement/method_planner.h"

namespace partload::placement {

const MethodPlanner& PlannerFor(Method method);

}  // namespace partload::placement
