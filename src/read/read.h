// The read stage: names inputs, cuts them into batches, and turns a batch into checked blocks.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/retry.h"
#include "engine/engine.h"
#include "plan/batch.h"
#include "plan/plan.h"
#include "read/memory.h"
#include "types/block.h"

namespace partload::read {

// Expands files, globs, folders, URLs and "-", in order and without repeats; `secrets.query` gives
// one input. Moves credentials out of the names into `secrets`. Throws kUsage for an argument
// that matches nothing. Runs in the coordinator.
std::vector<Input> ListInputs(const std::vector<std::string>& arguments, const ReadOptions& options,
                              Secrets& secrets, const Patience& patience = {.retries = 3});

// Whether one of those arguments means standard input.
bool IsStandardInput(const std::string& argument);

// What may be stored or shown of one of those arguments: a URL loses its credentials.
std::string PublicArgument(const std::string& argument);

// The input as it is now, or nothing if it is gone.
std::optional<Input> Restat(const Input& input, const Secrets& secrets,
                            const Patience& patience = {.retries = 3});

// Whether a worker with several threads reads this input about as fast as several workers would.
// Not so for one that comes over the network, or that takes one thread long to decode.
bool SuitsThreads(const Input& input, const ReadOptions& options);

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
};

// Cuts lazily, reading little more than one batch ahead. Runs in the coordinator. Next() throws
// kBadInput if an input's format cannot be made out, and kCheck if its columns don't suit the
// table. The arguments outlive the result.
std::unique_ptr<Batcher> CutInputs(const Plan& plan, const Secrets& secrets,
                                   std::vector<Input> inputs, CutOptions options);

struct ReadCounts {
  uint64_t rows = 0;  // Rejected and filtered ones included.
  uint64_t rejected = 0;
  uint64_t filtered = 0;
  uint64_t bytes = 0;  // Ends at the sum of the slices' `bytes`, where they are known.
};

struct ReadContext {
  const Plan& plan;
  const Secrets& secrets;
  const engine::Engine& engine;
  int threads = 1;
  std::string work_dir;  // Private to this call.
  // Reads no further once this many rows have been read; 0 means all. For samples.
  uint64_t row_limit = 0;
  // Bad rows to tolerate in this batch. They are saved, synced, in `rejects_dir`, which is made
  // on the first one; with an empty `rejects_dir` they are only counted.
  uint64_t max_errors = 0;
  std::string rejects_dir;
  std::function<void(const ReadCounts&)> progress;  // The batch's totals so far; may be empty.
  ReadMemory memory;
};

// Reads the batch into blocks for plan.layout.target. Runs in a worker, in about 64 MiB a thread.
// Throws kBadInput, naming file, line, column and value, at the first bad row past `max_errors`,
// and kCheck if an input is no longer what its slice says, or does not fit `memory`.
ReadCounts ReadBatch(const ReadContext& context, const Batch& batch, types::BlockSink& sink);

// The slice's own columns, if its format has types; none for text, or if it has no rows. It reads
// the start of the slice, so it is not for a pipe. Runs in a worker.
std::vector<types::Field> DescribeSlice(const ReadContext& context, const Slice& slice);

}  // namespace partload::read
