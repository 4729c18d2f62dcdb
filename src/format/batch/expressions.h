// --compute and --where. The columns that go straight into the table are read as they always are.
// Those that an expression names are read a second time, as the types that a survey found.
#pragma once

#include "format/context.h"
#include "format/target.h"
#include "model/batch.h"
#include "types/block.h"

namespace partload::format {

// The columns that the input may have: the table's that are not computed, and the expressions'.
// Throws kCheck if the table cannot take a computed column.
Target TargetForExpressions(const Recipe& recipe);

// ReadBatch(), for a recipe that has expressions.
ReadCounts ReadWithExpressions(const ReadContext& context, const Batch& batch,
                               types::BlockSink& sink);

}  // namespace partload::format
