// Reads Kafka messages into checked blocks.
#pragma once

#include "format/context.h"
#include "model/batch.h"
#include "types/block.h"

namespace partload::format {

// Reads a batch whose slices are of different partitions. Tombstones are not rows. Throws kCheck
// if retention has taken some of a slice.
ReadCounts ReadKafkaBatch(const ReadContext& context, const Batch& batch, types::BlockSink& sink);

}  // namespace partload::format
