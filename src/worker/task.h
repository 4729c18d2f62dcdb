// One attempt at staging a batch, and how it reports.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "base/retry.h"
#include "model/batch.h"

namespace partload::worker {

struct StageTask {
  Batch batch;
  uint64_t attempt = 1;
  uint64_t max_errors = 0;  // What is left of the job's allowance.
};

// One attempt's totals so far.
struct StageProgress {
  uint64_t rows_read = 0;
  uint64_t bytes_read = 0;
  uint64_t parts_built = 0;
  uint64_t parts_staged = 0;
  std::string waiting_on;
  Duration reading{0};
  Duration building{0};
  Duration shipping{0};
  uint64_t rows_spilled = 0;
  uint64_t rows_unspilled = 0;  // Read back, to be written as parts.
};

struct StageListener {
  std::function<void(const StageProgress&)> progress;
  Notify notify;
};

}  // namespace partload::worker
