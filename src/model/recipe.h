// How input becomes parts. It is fixed for a job, and valid on any machine.
#pragma once

#include "model/method.h"
#include "model/options.h"
#include "model/table.h"
#include "model/views.h"

namespace partload {

struct Recipe {
  Method method = Method::kParts;
  Layout layout;
  ReadOptions read;
  BuildOptions build;
  std::vector<View> views;
  Lookups lookups;

  // False for a Null table, which takes no parts.
  bool stages_rows() const { return !TraitsOf(method).uses_store || !layout.local.discards(); }
};

// One worker's share of the machine. It may differ between runs of a job, so it is not planned.
struct Share {
  int threads = 1;
  uint64_t memory_bytes = kGiB;   // The PSS of the whole worker process, engine included.
  uint64_t bytes_per_second = 0;  // For shipping; 0 means no limit.
  int64_t spill_limit = -1;       // As in Job.
};

}  // namespace partload
