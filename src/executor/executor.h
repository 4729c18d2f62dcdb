// Whoever runs batches: worker processes on this machine, or Spark.
#pragma once

#include <memory>

#include "model/manifest.h"
#include "model/plan.h"
#include "worker/task.h"

namespace partload::executor {

class Executor {
 public:
  virtual ~Executor() = default;

  // How many threads may be in Stage() at once.
  virtual int width() const = 0;

  // Reads, routes, builds and ships one batch. The manifest may name another attempt than the
  // task's, so long as no two share a number. After a failure, parts of the attempt may remain on
  // the nodes. A plan that has changed is a new object.
  virtual Manifest Stage(const std::shared_ptr<const Plan>& plan, const worker::StageTask& task,
                         const worker::StageListener& listener) = 0;

  // Makes every Stage(), now or later, throw soon, with its work stopped. Any thread may call it.
  virtual void Cancel() = 0;
};

}  // namespace partload::executor
