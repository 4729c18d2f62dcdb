#pragma once

#include <cstdint>

#include "model/plan.h"

namespace partload::store {

// The shard's share of `bytes`, by weight.
uint64_t ShareOf(const Placement& placement, const Shard& shard, uint64_t bytes);

// Sets each replica's data_path as the server would choose for an INSERT: on the first volume that
// takes such parts and has room for its share of `expected_bytes`, the disk with the most room. A
// replica keeps the disk that it has in `earlier`, unless only another has room.
void ChooseDisks(Plan& plan, uint64_t expected_bytes, const Plan* earlier);

}  // namespace partload::store
