// Reads small inputs on several threads. One of them is too short to be shared among threads.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "format/context.h"
#include "model/batch.h"
#include "types/block.h"

namespace partload::format {

// How many of the first slices are small, and can be read twice.
size_t CountSmallSlices(std::span<const Slice> slices);

struct SideBySide {
  int threads;
  // Reads a run of slices on another thread. If it returns nothing or fails, the run goes to
  // `read_in_turn`, which is thus the only one to deal with bad rows and to report errors.
  std::function<std::optional<ReadCounts>(std::span<const Slice>, types::BlockSink&)> try_reading;
  // These are called on the caller's thread, in input order.
  std::function<void(const types::Block&)> take_block;
  std::function<void(const ReadCounts&)> take_counts;
  std::function<void(std::span<const Slice>)> read_in_turn;

  void Read(std::span<const Slice> slices) const;
};

}  // namespace partload::format
