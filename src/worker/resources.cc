#include "worker/resources.h"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "base/shortage.h"
#include "base/text.h"
#include "route/budget.h"

namespace partload::worker {
namespace {

constexpr uint64_t kDefaultMemory = 2 * kGiB;
// With fewer, the engine may hang where it should fail.
constexpr uint64_t kFewestOpenFiles = 128;

// 0 for "max", for -1, and for a file that is not there.
uint64_t NumberIn(const std::string& path, size_t word = 0) {
  if (!PathExists(path)) return 0;
  const std::vector<std::string> words = Split(Trim(ReadFile(path)), ' ');
  return word < words.size() ? ParseUnsigned(words[word]).value_or(0) : 0;
}

template <typename T>
void Tighten(T& limit, uint64_t other) {
  if (other != 0 && (limit == 0 || other < static_cast<uint64_t>(limit))) limit = other;
}

void ReadGroup(const std::string& folder, CgroupLimits& limits) {
  const auto cpus = [](uint64_t quota, uint64_t period) {
    return period == 0 ? 0 : (quota + period - 1) / period;
  };
  Tighten(limits.cpus, cpus(NumberIn(folder + "/cpu.max"), NumberIn(folder + "/cpu.max", 1)));
  Tighten(limits.cpus,
          cpus(NumberIn(folder + "/cpu.cfs_quota_us"), NumberIn(folder + "/cpu.cfs_period_us")));
  for (const char* file : {"/memory.max", "/memory.high", "/memory.limit_in_bytes"}) {
    Tighten(limits.memory_bytes, NumberIn(folder + file));
  }
}

}  // namespace

CgroupLimits ReadCgroupLimits(const std::string& root, const std::string& membership) {
  CgroupLimits limits;
  for (const std::string& line : Split(membership, '\n')) {
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    if (second == line.npos) continue;
    const std::string mount = root + "/" + line.substr(first + 1, second - first - 1);
    for (std::string group = line.substr(second + 1);; group = ParentPath(group)) {
      ReadGroup(mount + group, limits);
      if (group.size() <= 1) break;
    }
  }
  return limits;
}

WorkerShares ShareMachine(const Job& job, int most_workers, int threads_per_worker) {
  if (const uint64_t files = RaiseOpenFileLimit(); files < kFewestOpenFiles) {
    throw Error(ErrorKind::kCheck,
                fmt::format("the limit of {} open files is too low: partload needs {}", files,
                            kFewestOpenFiles),
                "raise it with `ulimit -n`, or with LimitNOFILE in a systemd unit");
  }
  const std::string membership = "/proc/self/cgroup";
  const CgroupLimits limits =
      ReadCgroupLimits("/sys/fs/cgroup", PathExists(membership) ? ReadFile(membership) : "");
  int threads = job.threads;
  if (threads == 0) {
    cpu_set_t allowed;
    threads = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    Tighten(threads, limits.cpus);
  }
  const uint64_t least = route::SmallestShareBytes() + kCoordinatorMemory;
  uint64_t memory = job.memory_bytes;
  if (memory == 0) {
    memory = kDefaultMemory;
    // The rest of a cgroup's allowance is for the page cache of the parts.
    Tighten(memory, limits.memory_bytes / 4 * 3);
    memory = std::max(memory, std::min(least, limits.memory_bytes));
  }
  if (memory < least) {
    throw Error(ErrorKind::kUsage,
                fmt::format("{} of memory is too little: partload needs {}", FormatSize(memory),
                            FormatSize(least)),
                "raise --memory, or the container's limit");
  }
  memory -= kCoordinatorMemory;
  most_workers = std::min(most_workers, (threads + threads_per_worker - 1) / threads_per_worker);
  const int workers =
      static_cast<int>(std::min<uint64_t>(most_workers, memory / route::SmallestShareBytes()));
  const uint64_t rate = job.ship.bytes_per_second;
  return {workers,
          {(threads + workers - 1) / workers, memory / workers,
           rate == 0 ? 0 : std::max<uint64_t>(1, rate / workers), job.spill_limit}};
}

}  // namespace partload::worker
