#include "format/batch/side_by_side.h"

#include <algorithm>
#include <deque>
#include <optional>

#include "base/interrupt.h"
#include "base/task_pool.h"
#include "source/net/urls.h"

namespace partload::format {
namespace {

constexpr uint64_t kSmallSliceBytes = 4 * kMiB;
constexpr uint64_t kRunBytes = 2 * kMiB;
constexpr size_t kMostSlicesInRun = 64;
// A small file may be compressed a thousand times.
constexpr uint64_t kMostHeldBytes = 24 * kMiB;
constexpr size_t kRunsPerThread = 2;

class HeldRows : public types::BlockSink {
 public:
  struct Block {
    std::vector<types::Field> fields;
    uint64_t rows;
    std::string native;
  };

  void Append(const types::Block& block) override {
    bytes_ += block.native.size();
    if (bytes_ > kMostHeldBytes) throw Error(ErrorKind::kOther, "too many rows to hold");
    blocks.push_back({block.fields, block.rows, std::string(block.native)});
  }

  std::vector<Block> blocks;
  ReadCounts counts;

 private:
  uint64_t bytes_ = 0;
};

std::span<const Slice> TakeRun(std::span<const Slice>& slices) {
  size_t count = 0;
  for (uint64_t bytes = 0;
       count < std::min(slices.size(), kMostSlicesInRun) && bytes < kRunBytes;) {
    bytes += slices[count++].bytes;
  }
  return std::exchange(slices, slices.subspan(count)).first(count);
}

}  // namespace

size_t CountSmallSlices(std::span<const Slice> slices) {
  const auto is_small = [](const Slice& slice) {
    return slice.input.repeatable && !slice.input.ranged && !source::IsUrl(slice.input.name) &&
           slice.bytes <= kSmallSliceBytes;
  };
  return std::ranges::find_if_not(slices, is_small) - slices.begin();
}

void SideBySide::Read(std::span<const Slice> slices) const {
  struct Run {
    std::span<const Slice> slices;
    std::future<std::optional<HeldRows>> rows;
  };
  const size_t most_runs = kRunsPerThread * threads;
  std::deque<Run> runs;
  TaskPool pool(threads, most_runs);
  while (!slices.empty() || !runs.empty()) {
    ThrowIfInterrupted();
    while (!slices.empty() && runs.size() < most_runs) {
      const std::span<const Slice> run = TakeRun(slices);
      runs.push_back({run, pool.Run([this, run]() -> std::optional<HeldRows> {
                        try {
                          HeldRows held;
                          const std::optional<ReadCounts> counts = try_reading(run, held);
                          if (!counts) return std::nullopt;
                          held.counts = *counts;
                          return held;
                        } catch (const Error&) {
                          return std::nullopt;
                        }
                      })});
    }
    if (const std::optional<HeldRows> held = runs.front().rows.get()) {
      for (const HeldRows::Block& block : held->blocks) {
        take_block({block.fields, block.rows, block.native});
      }
      take_counts(held->counts);
    } else {
      read_in_turn(runs.front().slices);
    }
    runs.pop_front();
  }
}

}  // namespace partload::format
