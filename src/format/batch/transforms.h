// A job file's schema and transforms. Rows are read as the source declares them, and the engine
// then makes the table's rows of them.
#pragma once

#include "format/context.h"
#include "format/target.h"
#include "model/batch.h"
#include "types/block.h"

namespace partload::format {

// What the text of an input is detected against: the job's schema if it has one, else the table.
Target DetectionTarget(const Recipe& recipe);

// ReadBatch(), for a recipe that has a schema or transforms.
ReadCounts ReadTransformed(const ReadContext& context, const Batch& batch, types::BlockSink& sink);

}  // namespace partload::format
