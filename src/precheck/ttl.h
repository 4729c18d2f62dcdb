#pragma once

#include <cstdint>
#include <optional>

#include "model/check.h"

namespace partload::precheck {

// The warning "ttl", if `first_expiry`, as in Manifest, has passed.
std::optional<Check> CheckExpiry(int64_t first_expiry);

}  // namespace partload::precheck
