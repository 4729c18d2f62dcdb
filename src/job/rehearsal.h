// Reads all of some input and builds its parts on this machine, to learn what a load would do. It
// needs no journal, and sends nothing to the servers.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "executor/worker_pool.h"
#include "format/batch/cut.h"
#include "job/reporter.h"
#include "model/job.h"

namespace partload::job {

class Rehearsal {
 public:
  // `work_dir` is the pool's. The arguments outlive the rehearsal.
  Rehearsal(Plan plan, const Job& job, executor::WorkerPool& pool, const std::string& work_dir,
            Reporter& reporter);

  // Gives each batch's manifest to `take`, from several threads and in any order. Its parts stay on
  // the temp disk until they are queried or discarded. Returns the sum of the counts.
  RowCounts Read(const std::vector<Input>& inputs, const format::CutOptions& options,
                 const std::function<void(const Manifest&)>& take);

  // Any thread may call these two. See write::QueryParts().
  std::vector<std::vector<std::string>> Query(const std::vector<StagedPart>& parts,
                                              const std::string& select);
  void Discard(const std::vector<StagedPart>& parts) const;

 private:
  Manifest Build(const Batch& batch, uint64_t max_errors);

  const std::shared_ptr<const Plan> plan_;
  const Job& job_;
  executor::WorkerPool& pool_;
  Reporter& reporter_;
};

}  // namespace partload::job
