// partload's directories and staging tables on the servers, and its objects in a bucket, found
// without a journal.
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
  uint64_t staging_tables = 0;
  uint64_t objects = 0;  // Then `endpoint` is the URL of --via, and `table` is empty.
};

// What every job has staged for `job`'s table, and in the bucket of its --via. If `job` names no
// table, for each table for which the --host server has something staged itself. Replicas that
// cannot be asked go to `warn`.
std::vector<Orphans> FindOrphans(const Job& job, const Notify& warn);

// Removes what one job has there, and returns how many directories, tables and backups. Unless
// `force`, throws kCheck and removes nothing if its commit has begun.
uint64_t RemoveOrphans(const Job& job, const std::string& job_id, bool force, const Notify& warn);

}  // namespace partload::run
