// diff: whether a table holds exactly the rows of some input. It uses no journal.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "job/events.h"
#include "model/job.h"

namespace partload::run {

// One partition on one replica.
struct Comparison {
  int shard = 0;             // 0 if the shards were added up.
  std::string endpoint;      // Empty then.
  std::string partition_id;  // Empty if the whole table was compared.
  uint64_t input_rows = 0;
  uint64_t table_rows = 0;
  bool equal = false;
};

struct Diff {
  job::Summary summary;  // Its error is a kMismatch if any comparison is not equal.
  std::vector<Comparison> comparisons;
  std::vector<std::string> columns_left_out;
};

// Builds the parts that a load of job.inputs would, and compares each of their partitions with the
// table's, on every shard. Changes nothing, and does not throw.
Diff DiffInput(Job job, job::Observer& observer);

}  // namespace partload::run
