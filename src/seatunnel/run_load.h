#pragma once

#include "job/events.h"
#include "run/metrics.h"
#include "seatunnel/load.h"

namespace partload::seatunnel {

// Opens the source, sets the table up, and runs the job. A failure is in the summary.
job::Summary RunLoad(Load load, job::Observer& observer, run::Metrics& metrics);

}  // namespace partload::seatunnel
