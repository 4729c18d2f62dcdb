#pragma once

#include <cstdint>
#include <string>

#include "model/recipe.h"

namespace partload::route {

// How a worker's share of memory is spent, after the engine and the readers have had theirs.
struct Budget {
  Budget(const Share& share, int most_writers);

  // Threads that may be busy at once, and those of them that may give rows to the engine.
  int threads;
  int writers;
  // Rows that wait in the engine, and those that a writer sorts and writes at once, in a few
  // copies.
  uint64_t held_bytes;
  uint64_t block_bytes;
  // The same for rows that wait outside it.
  uint64_t stored_bytes;
  uint64_t stored_block_bytes;
  // What a thread may take to sort rows that are in memory, and to merge runs from the spill.
  uint64_t sort_bytes;
  uint64_t merge_bytes;
  // Rows from the spill that the engine sorts and writes at once, over all writers. No others are
  // in memory by then.
  uint64_t spilled_block_bytes;
  // Blocks that wait for their defaults.
  uint64_t filler_bytes;
  // What a writer may take for the parts that it merges, or for the buffers of a part's files.
  uint64_t buffer_bytes;
  // Of a part that is sent as it is written: what each writer may hold, and what may be on its way.
  uint64_t uplink_bytes;
};

// The least memory that a worker needs, and the decoded input that fills a given share of it.
uint64_t SmallestShareBytes();
uint64_t BatchBytesFor(const Share& share);
// The most that a batch may spill in `folder`: `limit` if it is not negative, or else a default
// for one of that many workers, which is 0 where the folder is in memory.
uint64_t SpillBytesFor(int64_t limit, const std::string& folder, int workers);
// What a worker takes before it has any rows.
uint64_t EngineBytes();
// A worker that has grown to this size has only just room to write its rows.
uint64_t CrowdedBytes(const Share& share);

}  // namespace partload::route
