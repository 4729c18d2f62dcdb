// partload's directories on the servers, found without a journal.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/retry.h"
#include "placement/planner.h"

namespace partload::run {

struct Orphans {
  std::string job_id;
  std::string table;  // As db.name.
  std::string endpoint;
  uint64_t directories = 0;
  bool committing = false;  // Its commit had begun.
};

// The directories of every job in the detached/ folders of `job`'s table. If `job` names no table,
// in those of each table of which the --host server has such directories itself. Replicas that
// cannot be asked go to `warn`.
std::vector<Orphans> FindOrphans(const Job& job, const Notify& warn);

// Removes the directories of one job from the same places, and returns how many. Unless `force`,
// throws kCheck and removes nothing if its commit has begun.
uint64_t RemoveOrphans(const Job& job, const std::string& job_id, bool force, const Notify& warn);

}  // namespace partload::run
