// Whoever runs batches: worker processes on this machine, or Spark.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/retry.h"
#include "plan/batch.h"
#include "plan/manifest.h"
#include "plan/plan.h"

namespace partload::job {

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
};

struct StageListener {
  std::function<void(const StageProgress&)> progress;
  Notify notify;
};

class Stager {
 public:
  virtual ~Stager() = default;

  // How many threads may be in Stage() at once.
  virtual int width() const = 0;

  // Reads, routes, builds and ships one batch. The manifest may name another attempt than the
  // task's, so long as no two share a number. After a failure, parts of the attempt may remain on
  // the nodes. A plan that has changed is a new object.
  virtual Manifest Stage(const std::shared_ptr<const Plan>& plan, const StageTask& task,
                         const StageListener& listener) = 0;

  // Makes every Stage(), now or later, throw soon, with its work stopped. Any thread may call it.
  virtual void Cancel() = 0;
};

}  // namespace partload::job
