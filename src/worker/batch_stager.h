// Stages batches in this process, on the embedded engine: read, route, build, ship.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/file.h"
#include "engine/engine.h"
#include "format/query/engine_input.h"
#include "model/manifest.h"
#include "model/plan.h"
#include "store/shell/nodes.h"
#include "worker/task.h"

namespace partload::worker {

// What building a sample showed.
struct Trial {
  uint64_t rows = 0;
  uint64_t partitions = 0;
  uint64_t columns = 0;      // Of the table, that the input supplies.
  int64_t first_expiry = 0;  // As in Manifest.
};

// A process has one, and one thread at a time calls it.
class BatchStager {
 public:
  // Starts the engine, with its data in `work_dir`.
  BatchStager(Plan plan, Secrets secrets, Share share, std::string work_dir);

  // For a plan with other destinations, or for another job on the same table.
  void SetPlan(Plan plan) { plan_ = std::move(plan); }

  store::Nodes& nodes() { return nodes_; }

  // The listener is called from two threads.
  Manifest Stage(const StageTask& task, const StageListener& listener);

  // Builds the first rows of `sample`, which may have no slices, and ships nothing.
  Trial Try(const Batch& sample, const StageListener& listener);

  // For the parts that Stage() left in a rehearsal's spool folder. See write::QueryParts().
  std::string Query(const std::vector<StagedPart>& parts, const std::string& select);
  std::vector<Slice> CutRanges(const format::RangeRequest& request, const StageListener& listener);

 private:
  Plan plan_;
  const Secrets secrets_;
  const Share share_;
  const std::string work_dir_;
  const File work_dir_handle_;
  engine::Engine engine_;
  store::Nodes nodes_;
};

}  // namespace partload::worker
