// One load of some input into one table, as flags or a job file describe it.
#pragma once

#include <string>
#include <vector>

#include "plan/options.h"
#include "plan/plan.h"

namespace partload {

struct Job {
  std::string database;  // Empty for the user's current database.
  std::string table;
  std::vector<std::string> inputs;  // Files, globs, folders, URLs or "-"; none with a query.
  Method method = Method::kParts;
  ServerOptions server;
  ReadOptions read;
  BuildOptions build;
  ShipOptions ship;
  Patience patience;
  Secrets secrets;

  int threads = 0;            // 0: what the machine or its cgroup allows.
  uint64_t memory_bytes = 0;  // 0: 2 GiB, or less in a smaller cgroup.
  uint64_t batch_bytes = 0;   // 0: what fills a worker's share of memory.
  std::string temp_dir;
  std::string state_dir;

  std::string ledger_table;
  bool again = false;
  uint64_t commit_every_bytes = 0;
  bool replace_partitions = false;
  bool allow_shrink = false;
  bool ignore_views = false;
  bool dry_run = false;
};

}  // namespace partload
