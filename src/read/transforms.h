// A job file's schema and transforms. Rows are read as the source declares them, and the engine
// then makes the table's rows of them.
#pragma once

#include "read/read.h"
#include "read/text/text.h"

namespace partload::read {

// What the text of an input is detected against: the job's schema if it has one, else the table.
TextTarget DetectionTarget(const Plan& plan);

// Reads a batch into the columns of the context's plan.
using PlainRead = ReadCounts (*)(const ReadContext&, const Batch&, types::BlockSink&);

// ReadBatch(), by way of the plan's schema and transforms, if it has any.
ReadCounts ReadTransformed(const ReadContext& context, const Batch& batch, types::BlockSink& sink,
                           PlainRead read);

}  // namespace partload::read
