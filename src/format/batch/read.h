// Turns a batch into checked blocks.
#pragma once

#include "format/context.h"
#include "model/batch.h"
#include "types/block.h"

namespace partload::format {

// Reads the batch into blocks for recipe.layout.target. Runs in a worker, in about 64 MiB a thread.
// Throws kBadInput, naming file, line, column and value, at the first bad row past `max_errors`,
// and kCheck if an input is no longer what its slice says, or does not fit `memory`.
ReadCounts ReadBatch(const ReadContext& context, const Batch& batch, types::BlockSink& sink);

}  // namespace partload::format
