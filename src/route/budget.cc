#include "route/budget.h"

#include <algorithm>

#include "base/file.h"
#include "base/shortage.h"

namespace partload::route {
namespace {

constexpr uint64_t kEngineBytes = 220 * kMiB;
constexpr uint64_t kReaderThreadBytes = 64 * kMiB;
constexpr uint64_t kFewestRowBytes = 80 * kMiB;
// Writers share the memory for blocks, and a block is the most that a part can hold.
constexpr uint64_t kLeastSharedBlockBytes = 24 * kMiB;

}  // namespace

Budget::Budget(const Share& share, int most_writers) {
  const uint64_t fixed = kEngineBytes + kReaderThreadBytes * share.threads;
  const uint64_t free = std::max(share.memory_bytes, fixed + kFewestRowBytes) - fixed;
  const uint64_t for_stored_blocks = free / 100 * 6;
  threads = share.threads;
  writers = static_cast<int>(
      std::clamp<uint64_t>(for_stored_blocks / kLeastSharedBlockBytes, 1, most_writers));
  held_bytes = free / 100 * 55;
  block_bytes = free / 100 * 12 / writers;
  stored_bytes = free / 100 * 76;
  stored_block_bytes = for_stored_blocks / writers;
  sort_bytes = 2 * for_stored_blocks / threads;
  merge_bytes = free / 100 * 50 / threads;
  spilled_block_bytes = free / 100 * 20;
  filler_bytes = std::min(32 * kMiB, free / 100 * 4);
  uplink_bytes = std::clamp(free / 100 * 5 / (threads + 2), 4 * kMiB, 24 * kMiB);
  buffer_bytes = std::max(32 * kMiB, free / 100 * 16 / writers);
}

uint64_t SpillBytesFor(int64_t limit, const std::string& folder, int workers) {
  // A batch is staged again whole after a failure, and so is a part.
  constexpr uint64_t kDefaultSpillBytes = 32 * kGiB;
  if (FileSizeIsLimited()) return 0;
  if (limit >= 0) return limit;
  if (IsInMemory(folder)) return 0;
  // The parts need room too.
  return std::min(kDefaultSpillBytes, FreeBytes(folder) / 2 / workers);
}

uint64_t EngineBytes() { return kEngineBytes; }

uint64_t CrowdedBytes(const Share& share) {
  return share.memory_bytes - 3 * Budget(share, 1).stored_block_bytes;
}

uint64_t SmallestShareBytes() { return kEngineBytes + kReaderThreadBytes + kFewestRowBytes; }

// A first guess: text is usually larger than its rows. A batch that overflows takes a second round.
uint64_t BatchBytesFor(const Share& share) { return Budget(share, 1).stored_bytes / 100 * 110; }

}  // namespace partload::route
