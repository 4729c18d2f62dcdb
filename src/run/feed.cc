#include "run/feed.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "base/interrupt.h"
#include "base/text.h"
#include "format/batch/cut.h"
#include "format/batch/row_spool.h"
#include "format/batch/transforms.h"
#include "source/inputs.h"
#include "source/stream/arrivals.h"

namespace partload::run {
namespace {

constexpr Duration kSignalLatency(50);

Duration NextPause(SteadyClock::time_point deadline) {
  return std::clamp(std::chrono::ceil<Duration>(deadline - SteadyClock::now()), Duration(0),
                    kSignalLatency);
}

class FolderFeed : public Feed {
 public:
  explicit FolderFeed(job::Coordinator& coordinator)
      : coordinator_(coordinator),
        job_(coordinator.job()),
        arrivals_(job_.inputs, job_.read, job_.stream.settle, coordinator.job().secrets) {}

  std::string Key() const override {
    std::vector<std::string> names = {"follow"};
    for (const std::string& argument : job_.inputs) {
      names.push_back(Contains(argument, "://") ? source::PublicArgument(argument)
                                                : AbsolutePath(argument));
    }
    if (!job_.read.files.pattern.empty() || !job_.read.files.suffix.empty()) {
      names.insert(names.end(), {job_.read.files.pattern, job_.read.files.suffix});
    }
    return job::JobKey(job_, names);
  }

  // Files that were there at the start should not wait a whole interval for their second look.
  void Wait(SteadyClock::time_point deadline) override {
    if (batcher_) return;
    if (std::exchange(first_, false))
      deadline = std::min(deadline, SteadyClock::now() + job_.stream.settle);
    Feed::Wait(deadline);
  }

  uint64_t Look(bool /*final*/) override {
    if (!batcher_) {
      std::ranges::move(arrivals_.Poll(), std::back_inserter(offered_));
      Claim();
    }
    return claimed_ + offered_.size() + arrivals_.waiting();
  }

  // A backlog is committed piece by piece, so that it need not fit in detached/.
  uint64_t Stage() override {
    constexpr uint64_t kBatchesInCheckpoint = 8;
    const uint64_t limit = job_.commit_every_bytes != 0
                               ? job_.commit_every_bytes
                               : kBatchesInCheckpoint * coordinator_.BatchBytes();
    if (batcher_ && !coordinator_.Stage(batcher_.get(), limit)) {
      batcher_.reset();
      claimed_ = 0;
    }
    return claimed_ + offered_.size() + arrivals_.waiting();
  }

 private:
  void Claim() {
    if (offered_.empty()) return;
    job::SortedInputs sorted = coordinator_.Sort(offered_);
    for (const Input& input : sorted.changed) {
      coordinator_.reporter().Warn(input.label + " changed after it was loaded, and is left out");
    }
    offered_ = std::move(sorted.busy);
    std::vector<Input> claimed = coordinator_.Claim(sorted.wanted);
    claimed_ = claimed.size();
    if (!claimed.empty()) batcher_ = coordinator_.Cut(std::move(claimed));
  }

  job::Coordinator& coordinator_;
  const Job& job_;
  source::Arrivals arrivals_;
  std::vector<Input> offered_;  // Between looks, those that another process was loading.
  std::unique_ptr<format::Batcher> batcher_;
  uint64_t claimed_ = 0;
  bool first_ = true;
};

class StandardInputFeed : public Feed, format::Batcher {
 public:
  explicit StandardInputFeed(job::Coordinator& coordinator) : coordinator_(coordinator) {}

  std::string Key() const override { return job::JobKey(coordinator_.job(), {"follow", "-"}); }

  void Start() override {
    job::HeldJob& job = coordinator_.held();
    if (!std::ranges::all_of(job.log().Batches(),
                             [](const auto& batch) { return batch.manifest.has_value(); })) {
      coordinator_.reporter().Warn(
          "an earlier run stopped with rows of its standard input unloaded; they are lost");
      job.Discard();
    }
    spool_.emplace(STDIN_FILENO, coordinator_.work_dir(),
                   format::DetectionTarget(job.plan()->recipe),
                   coordinator_.preparation().start_of_stream());
  }

  void Wait(SteadyClock::time_point deadline) override {
    while (SteadyClock::now() < deadline && !StopRequested() && !spool_->full() &&
           !spool_->ended()) {
      spool_->Gather(NextPause(deadline));
    }
  }

  uint64_t Look(bool final) override {
    // What the pipe holds was written before the signal, and would be lost.
    constexpr int kMostReads = 64;
    for (int i = 0; i < kMostReads && spool_->Gather(Duration(0)); ++i) {
    }
    const uint64_t held = spool_->held_bytes();
    slice_ = spool_->Take();
    if (final && spool_->held_bytes() > 0) {
      coordinator_.reporter().Warn(
          fmt::format("the last {} of standard input are not a whole row, and are left out",
                      FormatCount(spool_->held_bytes(), "byte")));
    }
    return held;
  }

  uint64_t Stage() override {
    if (slice_) coordinator_.Stage(this);
    return spool_->held_bytes();
  }

  bool ended() const override { return spool_->ended() && spool_->held_bytes() == 0; }

 private:
  std::optional<Batch> Next() override {
    if (!slice_) return std::nullopt;
    return Batch{.slices = {*std::exchange(slice_, std::nullopt)}};
  }

  job::Coordinator& coordinator_;
  std::optional<format::RowSpool> spool_;
  std::optional<Slice> slice_;
};

}  // namespace

void Feed::Wait(SteadyClock::time_point deadline) {
  while (SteadyClock::now() < deadline && !StopRequested())
    std::this_thread::sleep_for(NextPause(deadline));
}

std::unique_ptr<Feed> NewFolderFeed(job::Coordinator& coordinator) {
  return std::make_unique<FolderFeed>(coordinator);
}

std::unique_ptr<Feed> NewStandardInputFeed(job::Coordinator& coordinator) {
  return std::make_unique<StandardInputFeed>(coordinator);
}

}  // namespace partload::run
