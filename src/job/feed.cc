#include "job/feed.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "base/interrupt.h"
#include "base/text.h"
#include "read/stream/arrivals.h"
#include "read/stream/row_spool.h"
#include "read/transforms.h"

namespace partload::job {
namespace {

constexpr Duration kSignalLatency(50);

Duration NextPause(Clock::time_point deadline) {
  return std::clamp(std::chrono::ceil<Duration>(deadline - Clock::now()), Duration(0),
                    kSignalLatency);
}

class FolderFeed : public Feed {
 public:
  explicit FolderFeed(Session& session)
      : session_(session),
        job_(session.job()),
        arrivals_(job_.inputs, job_.read, job_.stream.settle, session.job().secrets) {}

  std::string Key() const override {
    std::vector<std::string> names = {"follow"};
    for (const std::string& argument : job_.inputs) {
      names.push_back(Contains(argument, "://") ? read::PublicArgument(argument)
                                                : AbsolutePath(argument));
    }
    if (!job_.read.files.pattern.empty() || !job_.read.files.suffix.empty()) {
      names.insert(names.end(), {job_.read.files.pattern, job_.read.files.suffix});
    }
    return JobKey(job_, names);
  }

  // Files that were there at the start should not wait a whole interval for their second look.
  void Wait(Clock::time_point deadline) override {
    if (batcher_) return;
    if (std::exchange(first_, false))
      deadline = std::min(deadline, Clock::now() + job_.stream.settle);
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
                               : kBatchesInCheckpoint * session_.BatchBytes();
    if (batcher_ && !session_.Stage(batcher_.get(), limit)) {
      batcher_.reset();
      claimed_ = 0;
    }
    return claimed_ + offered_.size() + arrivals_.waiting();
  }

 private:
  void Claim() {
    if (offered_.empty()) return;
    Triage triage = session_.Sort(offered_);
    for (const Input& input : triage.changed) {
      session_.reporter().Warn(input.label + " changed after it was loaded, and is left out");
    }
    offered_ = std::move(triage.busy);
    std::vector<Input> claimed = session_.Claim(triage.wanted);
    claimed_ = claimed.size();
    if (!claimed.empty()) batcher_ = session_.Cut(std::move(claimed));
  }

  Session& session_;
  const Job& job_;
  read::Arrivals arrivals_;
  std::vector<Input> offered_;  // Between looks, those that another process was loading.
  std::unique_ptr<read::Batcher> batcher_;
  uint64_t claimed_ = 0;
  bool first_ = true;
};

class StandardInputFeed : public Feed, read::Batcher {
 public:
  explicit StandardInputFeed(Session& session) : session_(session) {}

  std::string Key() const override { return JobKey(session_.job(), {"follow", "-"}); }

  void Start() override {
    HeldJob& job = session_.held();
    if (!std::ranges::all_of(job.log().Batches(),
                             [](const auto& batch) { return batch.manifest.has_value(); })) {
      session_.reporter().Warn(
          "an earlier run stopped with rows of its standard input unloaded; they are lost");
      job.Discard();
    }
    spool_.emplace(STDIN_FILENO, session_.work_dir(), read::DetectionTarget(*job.plan()));
  }

  void Wait(Clock::time_point deadline) override {
    while (Clock::now() < deadline && InterruptSignal() == 0 && !spool_->full() &&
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
      session_.reporter().Warn(
          fmt::format("the last {} of standard input are not a whole row, and are left out",
                      FormatCount(spool_->held_bytes(), "byte")));
    }
    return held;
  }

  uint64_t Stage() override {
    if (slice_) session_.Stage(this);
    return spool_->held_bytes();
  }

  bool ended() const override { return spool_->ended() && spool_->held_bytes() == 0; }

 private:
  std::optional<Batch> Next() override {
    if (!slice_) return std::nullopt;
    return Batch{.slices = {*std::exchange(slice_, std::nullopt)}};
  }

  Session& session_;
  std::optional<read::RowSpool> spool_;
  std::optional<Slice> slice_;
};

}  // namespace

void Feed::Wait(Clock::time_point deadline) {
  while (Clock::now() < deadline && InterruptSignal() == 0)
    std::this_thread::sleep_for(NextPause(deadline));
}

std::unique_ptr<Feed> NewFolderFeed(Session& session) {
  return std::make_unique<FolderFeed>(session);
}

std::unique_ptr<Feed> NewStandardInputFeed(Session& session) {
  return std::make_unique<StandardInputFeed>(session);
}

}  // namespace partload::job
