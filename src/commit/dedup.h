// Whether a server still remembers a block, so that sending it again cannot double it.
#pragma once

#include <cstdint>

#include "cluster/client.h"
#include "journal/job_log.h"
#include "model/placement.h"

namespace partload::commit {

// A number that grows by at least one for each block that the table takes: the index of the
// replication log, or the highest block number.
int64_t DedupClock(cluster::Client& client, const Table& table, const Replica& replica);

// Whether the table's deduplication windows, of blocks and of time, cover the part's first attempt
// with room to spare. `now` is in Unix seconds.
bool WindowCovers(const Table& table, const Replica& replica, const journal::PartRecord& record,
                  int64_t dedup_clock, int64_t now);

}  // namespace partload::commit
