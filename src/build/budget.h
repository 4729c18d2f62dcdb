#pragma once

#include <cstdint>

#include "plan/plan.h"

namespace partload::build {

// How a worker's share of memory is spent, after the engine and the readers have had theirs.
struct Budget {
  explicit Budget(const Share& share);

  uint64_t held_bytes;   // Rows that wait to be written.
  uint64_t block_bytes;  // Rows that are written at once, which takes a few copies of them.
};

}  // namespace partload::build
