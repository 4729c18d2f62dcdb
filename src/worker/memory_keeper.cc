#include "worker/memory_keeper.h"

#include <malloc.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "base/process.h"
#include "base/shortage.h"
#include "base/units.h"

namespace partload::worker {
namespace {

constexpr Duration kMemoryPoll(15);
// A process that is large for good reason is not purged again until it has grown by this much.
constexpr uint64_t kGrowthBytes = 8 * kMiB;

void KeepMemory(const std::stop_token& stop, engine::Engine& engine, uint64_t most_bytes) {
  std::mutex mutex;
  std::condition_variable_any stopped;
  std::unique_lock lock(mutex);
  uint64_t least = 0;  // Since the last purge.
  while (!stopped.wait_for(lock, stop, kMemoryPoll, [&] { return stop.stop_requested(); })) {
    const uint64_t bytes = ResidentBytes();
    least = std::min(least, bytes);
    if (bytes <= std::max(most_bytes, least + kGrowthBytes)) continue;
    engine.Purge();
    malloc_trim(0);
    least = ResidentBytes();
  }
}

}  // namespace

MemoryKeeper::MemoryKeeper(engine::Engine& engine, uint64_t most_bytes)
    : thread_([&engine, most_bytes](const std::stop_token& stop) {
        try {
          KeepMemory(stop, engine, most_bytes);
        } catch (...) {
          return;  // The system is short of something, which the batch itself will report.
        }
      }) {}

}  // namespace partload::worker
