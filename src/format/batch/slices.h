// Reads the slices of a batch as they are, without a job file's transforms.
#pragma once

#include <vector>

#include "format/context.h"
#include "model/batch.h"
#include "types/block.h"

namespace partload::format {

// Reads the batch into the columns of the context's recipe. Throws as ReadBatch() does.
ReadCounts ReadSlices(const ReadContext& context, const Batch& batch, types::BlockSink& sink);

// The slice's own columns, if its format has types; none for text, or if it has no rows. It reads
// the start of the slice, so it is not for a pipe. Runs in a worker.
std::vector<types::Field> DescribeSlice(const ReadContext& context, const Slice& slice);

}  // namespace partload::format
