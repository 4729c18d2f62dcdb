// What must be asked of a source itself, because the job file does not say it.
#pragma once

#include <vector>

#include "job/events.h"
#include "model/job.h"

namespace partload::seatunnel {

// The fields that reach the sink, as the columns of a new table.
std::vector<ColumnDef> SinkFields(Job job, job::Observer& observer);

// SeaTunnel finds partition_column in any letter case, and also splits by text, which has no
// ranges here. Gives job.read.split_by the query's spelling, or clears it with a warning.
void FitSplitColumn(Job& job, job::Observer& observer);

}  // namespace partload::seatunnel
