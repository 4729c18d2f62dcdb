#include "job/dispatch.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <utility>

#include "base/failpoint.h"
#include "base/interrupt.h"
#include "base/parallel.h"
#include "format/batch/cut.h"

namespace partload::job {
namespace {

// Shipping has its own retries, inside each of these.
constexpr int kMostBatchRetries = 3;

class Dispatcher {
 public:
  Dispatcher(HeldJob& job, executor::Executor& executor, format::Batcher* batcher,
             uint64_t limit_bytes)
      : job_(job), executor_(executor), batcher_(batcher), limit_bytes_(limit_bytes) {
    rejected_ = job.log().Record().rows.rejected;
    for (journal::BatchRecord& record : job.log().Batches()) {
      Hold(record.batch);
      if (record.manifest) {
        rejected_ += record.manifest->rows.rejected;
      } else {
        pending_.push_back(std::move(record.batch));
      }
    }
  }

  bool Run() {
    InParallel(executor_.width(), [this](size_t) { Work(); }, executor_.width());
    if (failure_) throw Error(*failure_);
    return batcher_ != nullptr;
  }

 private:
  void Hold(const Batch& batch) {
    for (const Slice& slice : batch.slices) held_bytes_ += slice.bytes;
  }

  std::optional<Batch> Take() {
    const std::lock_guard lock(cutting_);
    if (failed_) return std::nullopt;
    ThrowIfInterrupted();
    if (!pending_.empty()) {
      Batch batch = std::move(pending_.front());
      pending_.pop_front();
      return batch;
    }
    if (batcher_ == nullptr || (limit_bytes_ != 0 && held_bytes_ >= limit_bytes_))
      return std::nullopt;
    std::optional<Batch> batch = batcher_->Next();
    if (!batch) {
      batcher_ = nullptr;
      return std::nullopt;
    }
    batch->number = job_.log().AddBatch(*batch);
    Failpoint("batch.cut");
    Hold(*batch);
    return batch;
  }

  void Stage(const Batch& batch) {
    Reporter& reporter = job_.services().reporter;
    const worker::StageListener listener{
        [&](const worker::StageProgress& progress) { reporter.Staging(batch.number, progress); },
        reporter.warner()};
    const int retries = BatchRetries(*job_.plan(), batch);
    Manifest manifest;
    bool first = true;
    Retry({.retries = retries, .first_pause = Duration(500), .clock = job_.services().clock},
          fmt::format("batch {}", batch.number), listener.notify, [&] {
            if (!std::exchange(first, false)) job_.CheckClusterAgain();
            const std::shared_ptr<const Plan> plan = job_.plan();
            const uint64_t allowed = plan->recipe.read.max_errors;
            manifest = executor_.Stage(plan,
                                       {batch, job_.log().StartAttempt(batch.number),
                                        allowed - std::min(allowed, rejected_.load())},
                                       listener);
          });
    CheckRejected(*job_.plan(), rejected_ += manifest.rows.rejected);
    Failpoint("batch.staged");
    job_.log().SetManifest(manifest);
    Failpoint("batch.recorded");
    reporter.Staged(batch.number);
    const std::lock_guard lock(cutting_);
    if (batcher_ != nullptr) batcher_->Learn(batch, manifest.memory_percent);
  }

  void Work() {
    try {
      while (const std::optional<Batch> batch = Take()) Stage(*batch);
    } catch (...) {
      if (!failed_.exchange(true)) failure_ = CurrentError();
      executor_.Cancel();
    }
  }

  HeldJob& job_;
  executor::Executor& executor_;

  std::mutex cutting_;  // Guards this group.
  format::Batcher* batcher_;
  const uint64_t limit_bytes_;
  uint64_t held_bytes_ = 0;
  std::deque<Batch> pending_;

  std::atomic<uint64_t> rejected_;
  std::atomic<bool> failed_ = false;
  std::optional<Error> failure_;  // Written by the thread that sets `failed_`.
};

}  // namespace

bool StageBatches(HeldJob& job, executor::Executor& executor, format::Batcher* batcher,
                  uint64_t limit_bytes) {
  return Dispatcher(job, executor, batcher, limit_bytes).Run();
}

int BatchRetries(const Plan& plan, const Batch& batch) {
  const bool resumable =
      std::ranges::all_of(batch.slices, [](const Slice& slice) { return slice.input.resumable(); });
  return resumable ? std::min(plan.access.patience.retries, kMostBatchRetries) : 0;
}

void CheckRejected(const Plan& plan, uint64_t rejected) {
  if (rejected <= plan.recipe.read.max_errors) return;
  throw Error(ErrorKind::kBadInput,
              fmt::format("{}, more than --max-errors {}", FormatCount(rejected, "bad row"),
                          plan.recipe.read.max_errors),
              "raise --max-errors, or leave it out to see the first bad row");
}

}  // namespace partload::job
