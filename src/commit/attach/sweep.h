// Finds and removes a job's directories in detached/, from their names alone.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "store/shell/detached.h"

namespace partload::commit {

struct Leftovers {
  std::vector<std::string> names;  // In the order to remove them.
  bool committing = false;         // Its commit had begun, so the table may have some of its rows.
};

// By job id. Directories that are not partload's are left out.
std::map<std::string, Leftovers> FindLeftovers(const std::vector<std::string>& listing);

// Returns how many it removed.
size_t SweepJob(store::Node& node, const Replica& replica, const std::string& job_id);

}  // namespace partload::commit
