#include "build/budget.h"

#include <algorithm>

#include "build/builder.h"

namespace partload::build {
namespace {

constexpr uint64_t kEngineBytes = 220 * kMiB;
constexpr uint64_t kReaderThreadBytes = 64 * kMiB;
constexpr uint64_t kFewestRowBytes = 80 * kMiB;

}  // namespace

Budget::Budget(const Share& share) {
  const uint64_t fixed = kEngineBytes + kReaderThreadBytes * share.threads;
  const uint64_t free = std::max(share.memory_bytes, fixed + kFewestRowBytes) - fixed;
  held_bytes = free / 100 * 55;
  block_bytes = free / 100 * 12;
  stored_bytes = free / 100 * 76;
  stored_block_bytes = free / 100 * 6;
}

uint64_t SmallestShareBytes() { return kEngineBytes + kReaderThreadBytes + kFewestRowBytes; }

// Text is usually somewhat larger than its rows. A batch that overflows takes a second round.
uint64_t BatchBytesFor(const Share& share) { return Budget(share).stored_bytes / 100 * 110; }

}  // namespace partload::build
