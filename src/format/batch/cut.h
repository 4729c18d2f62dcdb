// Cuts inputs into batches.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/retry.h"
#include "format/query/engine_input.h"
#include "model/batch.h"
#include "model/recipe.h"

namespace partload::format {

// Hands out batches in input order. Batch::number is left for the journal to set.
class Batcher {
 public:
  virtual ~Batcher() = default;
  virtual std::optional<Batch> Next() = 0;
  // Tells it how much of a worker's memory one of its batches took. See CutOptions::adapts.
  virtual void Learn(const Batch& /*batch*/, uint64_t /*memory_percent*/) {}
};

struct CutOptions {
  // The aim for a batch, in bytes of rows once decoded. Batches are cut evenly, and small files
  // share one. An input that cannot be split is one slice, however large.
  uint64_t batch_bytes = 0;
  bool adapts = false;  // Whether the aim then changes, to what fills a worker's memory.
  int workers = 1;      // Input that is worth sharing gets a multiple of this many batches.
  // The last slice that an earlier run cut from each input. Cutting goes on behind it.
  std::vector<Slice> done;
  // Told what was detected, once for each distinct result: "a.csv: CSV, semicolons, header".
  Notify detected;
  Patience patience;
  // Has a worker run CutRanges(). Without it, an input that is `ranged` is one slice.
  std::function<std::vector<Slice>(const RangeRequest&)> cut_ranges;
};

// Cuts lazily, reading little more than one batch ahead. Runs in the coordinator. Next() throws
// kBadInput if an input's format cannot be made out, and kCheck if its columns don't suit the
// table. The arguments outlive the result.
std::unique_ptr<Batcher> CutInputs(const Recipe& recipe, const Secrets& secrets,
                                   std::vector<Input> inputs, CutOptions options);

}  // namespace partload::format
