#include "run/stream_runner.h"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <thread>

#include "base/failpoint.h"
#include "base/interrupt.h"
#include "job/account.h"
#include "run/feed.h"
#include "source/inputs.h"
#include "source/stream/kafka.h"

namespace partload::run {
namespace {

// Counts warnings on their way to the user, who is shown the checks only once.
class CountingObserver : public job::Observer {
 public:
  CountingObserver(job::Observer& user, StreamCounters& counters)
      : user_(user), counters_(counters) {}

  void OnChecks(const std::vector<Check>& checks) override {
    if (!planned_) user_.OnChecks(checks);
  }
  void OnPlan(const Plan& plan, const job::Outline& outline) override {
    if (!planned_) user_.OnPlan(plan, outline);
    planned_ = true;
  }
  void OnProgress(const job::Progress& progress) override { user_.OnProgress(progress); }
  void OnNote(const std::string& message) override { user_.OnNote(message); }
  void OnWarning(const std::string& message) override {
    ++counters_.errors;
    user_.OnWarning(message);
  }

  bool planned() const { return planned_; }

 private:
  job::Observer& user_;
  StreamCounters& counters_;
  bool planned_ = false;
};

bool ReadsStandardInput(const Job& job) {
  return std::ranges::any_of(job.inputs, source::IsStandardInput);
}

std::unique_ptr<Feed> NewFeed(job::Coordinator& coordinator) {
  const Job& job = coordinator.job();
  const bool kafka = std::ranges::any_of(job.inputs, source::IsKafka);
  if (!job.secrets.query.empty()) throw Error(ErrorKind::kUsage, "--query cannot be followed");
  if (job.replace_partitions)
    throw Error(ErrorKind::kUsage, "a stream cannot use --replace-partitions");
  if ((kafka || ReadsStandardInput(job)) && job.inputs.size() > 1) {
    throw Error(ErrorKind::kUsage, "Kafka or standard input must be a stream's only input");
  }
  if (kafka) return NewKafkaFeed(coordinator);
  return ReadsStandardInput(job) ? NewStandardInputFeed(coordinator) : NewFolderFeed(coordinator);
}

class Stream {
 public:
  Stream(job::Coordinator& coordinator, StreamCounters& counters)
      : coordinator_(coordinator), counters_(counters), feed_(NewFeed(coordinator)) {}

  void Run() {
    if (!coordinator_.Open(feed_->Key(), {})) return;
    const StreamOptions& options = coordinator_.job().stream;
    // A stream's signal is answered between checkpoints. A batch job's stops it at once.
    std::optional<InterruptShield> shield;
    if (options.follow) shield.emplace();
    feed_->Start();
    const uint64_t commits = coordinator_.held().log().Record().commits;
    if (!coordinator_.held().log().Batches().empty()) coordinator_.Stage(nullptr);
    if (options.follow) Commit(false);
    for (bool final = false; !final;) {
      const SteadyClock::time_point next = SteadyClock::now() + options.checkpoint_interval;
      final = !options.follow || StopRequested();
      Checkpoint(final);
      if (feed_->ended()) return coordinator_.Close();
      if (!final) feed_->Wait(next);
    }
    coordinator_.summary().already_loaded = !options.follow && counters_.checkpoints == commits;
  }

 private:
  void Checkpoint(bool final) {
    counters_.lag = feed_->Look(final);
    if (counters_.lag > 0) AwaitMerges();
    const uint64_t lag = feed_->Stage();
    Commit(final);
    feed_->Committed(final);
    counters_.lag = lag;
    counters_.last_checkpoint = std::time(nullptr);
  }

  void Commit(bool final) {
    coordinator_.Commit(final);
    const journal::JobRecord record = coordinator_.held().log().Record();
    if (record.commits == counters_.checkpoints) return;
    Failpoint("stream.committed");
    job::Account(coordinator_.held().log(), coordinator_.summary());
    job::CheckAccount(record, coordinator_.summary());
    counters_.rows = record.rows.staged;
    counters_.rejected = record.rows.rejected;
    counters_.filtered = record.rows.filtered;
    counters_.checkpoints = record.commits;
  }

  void AwaitMerges() {
    for (bool told = false; coordinator_.job().stream.follow && !StopRequested(); told = true) {
      std::string complaint;
      try {
        complaint = coordinator_.held().Congestion();
      } catch (const Error& error) {
        // Staging knows what to do about a replica that is down.
        if (error.kind() != ErrorKind::kTemporary) throw;
      }
      if (complaint.empty()) return;
      if (!told) coordinator_.reporter().Warn(complaint + "; waiting for merges");
      std::this_thread::sleep_for(Duration(500));
    }
  }

  job::Coordinator& coordinator_;
  StreamCounters& counters_;
  const std::unique_ptr<Feed> feed_;
};

}  // namespace

bool IsStream(const Job& job) {
  return job.stream.follow || std::ranges::any_of(job.inputs, source::IsKafka);
}

job::Summary RunStream(const Job& job, job::Observer& observer, Metrics& metrics) {
  StreamCounters& counters =
      metrics.Add(job.database.empty() ? job.table : job.database + "." + job.table);
  CountingObserver counting(observer, counters);
  const RetryPolicy policy = {.retries = job.patience.retries,
                              .first_pause = std::chrono::seconds(1)};
  for (int failures = 1;; ++failures) {
    const uint64_t before = counters.last_checkpoint;
    job::Summary summary = job::Coordinate(
        job, counting, [&](job::Coordinator& coordinator) { Stream(coordinator, counters).Run(); });
    if (counters.last_checkpoint != before) failures = 1;
    // A stream that has run starts again, as its command would. Standard input could not.
    if (!summary.error || summary.error->kind() != ErrorKind::kTemporary || !job.stream.follow ||
        !counting.planned() || ReadsStandardInput(job) || failures > policy.retries) {
      return summary;
    }
    counting.OnWarning(fmt::format("{}; starting again ({} of {})", summary.error->message(),
                                   failures, policy.retries));
    const SteadyClock::time_point start = SteadyClock::now();
    while (Since(start) < policy.Pause(failures) && !StopRequested())
      std::this_thread::sleep_for(Duration(50));
    if (StopRequested()) return summary;
  }
}

}  // namespace partload::run
