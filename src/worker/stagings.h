// The choice among the ways to stage.
#pragma once

#include <memory>
#include <string>

#include "worker/staging.h"

namespace partload::worker {

// With `trial`, making a builder also tries every view and every table that they feed.
std::unique_ptr<Staging> NewStaging(const Plan& plan, const store::ShipContext& context,
                                    bool trial);

// How a worker must start its engine to stage for this plan, with its data in `path`.
engine::EngineOptions EngineOptionsFor(const Plan& plan, const std::string& path);

}  // namespace partload::worker
