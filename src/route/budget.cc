#include "route/budget.h"

#include <algorithm>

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
  writers = static_cast<int>(
      std::clamp<uint64_t>(for_stored_blocks / kLeastSharedBlockBytes, 1, most_writers));
  held_bytes = free / 100 * 55;
  block_bytes = free / 100 * 12 / writers;
  stored_bytes = free / 100 * 76;
  stored_block_bytes = for_stored_blocks / writers;
  buffer_bytes = std::max(32 * kMiB, free / 100 * 16 / writers);
}

uint64_t EngineBytes() { return kEngineBytes; }

uint64_t CrowdedBytes(const Share& share) {
  return share.memory_bytes - 3 * Budget(share, 1).stored_block_bytes;
}

uint64_t SmallestShareBytes() { return kEngineBytes + kReaderThreadBytes + kFewestRowBytes; }

// A first guess: text is usually larger than its rows. A batch that overflows takes a second round.
uint64_t BatchBytesFor(const Share& share) { return Budget(share, 1).stored_bytes / 100 * 110; }

}  // namespace partload::route
