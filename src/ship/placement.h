#pragma once

#include <cstdint>

#include "plan/table.h"

namespace partload::ship {

// The shard's share of `bytes`, by weight.
uint64_t ShareOf(const Layout& layout, const Shard& shard, uint64_t bytes);

}  // namespace partload::ship
