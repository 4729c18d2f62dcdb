// Finds a replica's disk again, in a later description of it or in that of another of its tables.
#pragma once

#include <string>

#include "model/plan.h"

namespace partload {

// The data_path of `now` on the disk that `before` uses. If the server no longer offers that disk,
// it is still the data_path of `before`: the staged parts are there, and on no other disk.
std::string DataPathOnSameDisk(const Replica& before, const Replica& now);

// Puts each replica of `plan` on the disk that it has in `earlier`, a plan for the same replicas.
void KeepDisks(Plan& plan, const Plan& earlier);

// What the server is configured to leave free on the disk that the replica uses.
uint64_t ServerKeepsFree(const Replica& replica);

}  // namespace partload
