// What a sink's save modes do to its table as a whole: create it, make it anew, or run a custom_sql
// that may change its definition.
#pragma once

#include <functional>
#include <vector>

#include "job/events.h"
#include "seatunnel/load.h"

namespace partload::seatunnel {

struct LoadSteps {
  // The fields that reach the sink. It may read the input, so it is called only for a new table.
  std::function<std::vector<ColumnDef>()> fields;
  std::function<job::Summary(Job)> run;
};

// Runs the load's job, with the table's setup around it. Whatever destroys rows happens once until
// the job is loaded, however often it is killed and run again.
job::Summary RunWithSetup(const Load& load, const LoadSteps& steps, job::Observer& observer);

}  // namespace partload::seatunnel
