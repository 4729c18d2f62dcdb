#pragma once

#include <cstdint>

#include "model/recipe.h"

namespace partload::route {

// How a worker's share of memory is spent, after the engine and the readers have had theirs.
struct Budget {
  Budget(const Share& share, int most_writers);

  // Threads that write parts at once.
  int writers;
  // Rows that wait in the engine, and those that a writer sorts and writes at once, in a few
  // copies.
  uint64_t held_bytes;
  uint64_t block_bytes;
  // The same for rows that wait outside it.
  uint64_t stored_bytes;
  uint64_t stored_block_bytes;
  // What a writer may take for the parts that it merges, or for the buffers of a part's files.
  uint64_t buffer_bytes;
};

// The least memory that a worker needs, and the decoded input that fills a given share.
uint64_t SmallestShareBytes();
uint64_t BatchBytesFor(const Share& share);
// What a worker takes before it has any rows.
uint64_t EngineBytes();
// A worker that has grown to this size has only just room to write its rows.
uint64_t CrowdedBytes(const Share& share);

}  // namespace partload::route
