// Everything that a worker needs to stage any batch of a job.
#pragma once

#include <string>
#include <vector>

#include "model/options.h"
#include "model/table.h"

namespace partload {

constexpr int kPlanVersion = 1;

enum class Method { kParts, kInsert };

struct Plan {
  std::string job_id;  // Lower-case letters and digits only, because staged names hold it.
  Method method = Method::kParts;
  ServerOptions server;
  Layout layout;
  ReadOptions read;
  BuildOptions build;
  ShipOptions ship;
  Patience patience;
  std::string spool_dir;  // Where the insert method keeps staged blocks until the commit.

  const Shard& shard(int number) const { return layout.shards.at(number - 1); }
};

// One worker's share of the machine. It may differ between runs of a job, so it is not planned.
struct Share {
  int threads = 1;
  uint64_t memory_bytes = kGiB;   // The PSS of the whole worker process, engine included.
  uint64_t bytes_per_second = 0;  // For shipping; 0 means no limit.
};

}  // namespace partload
