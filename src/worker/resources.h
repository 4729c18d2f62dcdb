// How much of the machine a job takes, and how its workers share that.
#pragma once

#include <cstdint>
#include <string>

#include "base/units.h"
#include "model/job.h"

namespace partload::worker {

constexpr uint64_t kCoordinatorMemory = 48 * kMiB;  // With its ssh connections.

struct CgroupLimits {
  int cpus = 0;  // Rounded up. 0 means no limit, as below.
  uint64_t memory_bytes = 0;
};

// The tightest limits on the groups that `membership`, the text of /proc/self/cgroup, names under
// `root`, and on their ancestors. Reads both versions of cgroups.
CgroupLimits ReadCgroupLimits(const std::string& root, const std::string& membership);

struct WorkerShares {
  int workers = 1;
  Share share;
};

// As many workers as the threads and the memory allow, up to `most_workers`, and no more than
// leaves each `threads_per_worker`. Throws kUsage if the memory is too little for one, and kCheck
// if the limit on open files is.
WorkerShares ShareMachine(const Job& job, int most_workers, int threads_per_worker = 1);

}  // namespace partload::worker
