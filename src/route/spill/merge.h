// Merges a bucket's sorted runs.
#pragma once

#include <cstdint>
#include <span>

#include "route/routed.h"
#include "route/rows/row_layout.h"
#include "route/spill/run.h"

namespace partload::route {

// The least memory that a merge takes for this run.
uint64_t MergeBytesOf(const Run& run, const RowLayout& layout);

// Gives the rows of `runs` in the order of the sorting key, and equal rows in the order of their
// runs. It takes about `most_bytes` of memory at most, if that is twice the sum of MergeBytesOf().
void MergeRuns(std::span<const Run> runs, const RowLayout& layout, uint64_t most_bytes,
               const SortedSink& sink);

}  // namespace partload::route
