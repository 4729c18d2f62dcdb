// Compares what two discoveries found.
#pragma once

#include <optional>
#include <string>

#include "model/plan.h"

namespace partload::cluster {

// What makes parts built for `before` wrong for `now`, or nothing. Replicas may come and go.
std::optional<std::string> LayoutChange(const Plan& before, const Plan& now);

}  // namespace partload::cluster
