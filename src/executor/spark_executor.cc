#include "executor/spark_executor.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <thread>

#include "base/interrupt.h"
#include "base/process.h"
#include "base/text.h"
#include "base/version.h"
#include "executor/spark_python.h"
#include "model/json.h"
#include "worker/channel.h"

namespace partload::executor {
namespace {

constexpr std::string_view kSparkDriverScript =
#include "spark_driver.inc"
    ;

constexpr int kMostSparkTasks = 1000;

class SparkExecutor final : public Executor {
 public:
  SparkExecutor(const Job& job, Share share, const std::string& work_dir,
                std::pair<File, File> sockets)
      : share_(share),
        bytes_per_second_(job.ship.bytes_per_second),
        folder_(work_dir, "spark-"),
        channel_(std::move(sockets.first)) {
    const std::string script = folder_.path() + "/driver.py";
    WriteFile(script, kSparkDriverScript);
    const File log = File::Create(LogPath());
    // It watches the channel for our death, so that it can stop Spark in good order.
    driver_.emplace(SpawnOptions{.argv = {SparkPython(), script},
                                 .env = {{"TMPDIR", folder_.path()}},
                                 .stdout_fd = log.fd(),
                                 .stderr_fd = log.fd(),
                                 .channel_fd = sockets.second.fd(),
                                 .die_with_parent = false});
    channel_.Send({"setup", job.master, fmt::format("partload {}.{}", job.database, job.table),
                   OwnExecutable(), Version(), ToJson(job.secrets),
                   std::to_string(std::max<int64_t>(job.patience.timeout.count() / 1000, 10)),
                   std::to_string(static_cast<int>(ErrorKind::kTemporary))});
    listener_ = std::jthread([this](const std::stop_token& stop) { Listen(stop); });
  }

  ~SparkExecutor() override { StopDriver(); }

  int width() const override {
    std::unique_lock lock(mutex_);
    const SteadyClock::time_point start = SteadyClock::now();
    while (slots_ == 0) {
      if (ended_ || Since(start) > kSparkStartTimeout) {
        throw Error(ErrorKind::kCheck, "Spark did not start: " + SparkLogTail(LogPath()),
                    "check --master, that PARTLOAD_PYTHON names a Python with pyspark, and that "
                    "the executors have partload");
      }
      ThrowIfInterrupted();
      changed_.wait_for(lock, Duration(100));
    }
    return slots_;
  }

  Manifest Stage(const std::shared_ptr<const Plan>& plan, const worker::StageTask& task,
                 const worker::StageListener& listener) override {
    Share share = share_;
    if (bytes_per_second_ != 0) {
      share.bytes_per_second = std::max<uint64_t>(1, bytes_per_second_ / width());
    }
    const std::string id = std::to_string(++requests_);
    channel_.Send({"stage", id, ToJson(*plan), ToJson(share), ToJson(task.batch),
                   std::to_string(task.max_errors)});
    worker::Message reply = Await(id);
    for (; reply.at(0) == "warning"; reply = Await(id)) listener.notify(reply.at(1));
    if (reply[0] == "error") throw worker::ErrorFrom(reply);

    auto manifest = FromJson<Manifest>(reply.at(1));
    worker::StageProgress progress = {.rows_read = manifest.rows.read,
                                      .parts_built = manifest.parts.size(),
                                      .parts_staged = manifest.parts.size()};
    for (const Slice& slice : task.batch.slices) progress.bytes_read += slice.bytes;
    listener.progress(progress);
    return manifest;
  }

  void Cancel() override { cancelled_ = true; }

 private:
  std::string LogPath() const { return folder_.path() + "/log"; }

  void Listen(const std::stop_token& stop) {
    while (!stop.stop_requested() && !ended_) {
      if (!channel_.Ready(Duration(100))) continue;
      std::optional<worker::Message> message = channel_.Receive();
      const std::lock_guard lock(mutex_);
      if (!message) {
        ended_ = true;
      } else if (message->at(0) == "ready") {
        slots_ = std::clamp(std::stoi(message->at(1)), 1, kMostSparkTasks);
      } else {
        replies_.push_back(std::move(*message));
      }
      changed_.notify_all();
    }
  }

  // Spark decides how long a task may wait for an executor; the task bounds its worker's silence.
  worker::Message Await(const std::string& id) {
    std::unique_lock lock(mutex_);
    while (!cancelled_ && !StopRequested()) {
      const auto found =
          std::ranges::find(replies_, id, [](const worker::Message& m) { return m[0]; });
      if (found != replies_.end()) {
        worker::Message reply(found->begin() + 1, found->end());
        replies_.erase(found);
        return reply;
      }
      if (ended_)
        throw Error(ErrorKind::kTemporary, "Spark's driver ended: " + SparkLogTail(LogPath()));
      changed_.wait_for(lock, Duration(100));
    }
    lock.unlock();
    StopDriver();
    ThrowIfInterrupted();
    throw Error(ErrorKind::kOther, "cancelled");
  }

  // Stopping Spark stops its tasks, and their workers end with them.
  void StopDriver() {
    const std::lock_guard lock(stopping_);
    if (!driver_) return;
    channel_.Send({"stop"});
    if (slots_ > 0) driver_->Wait(kSparkStopTimeout);
    driver_.reset();
  }

  const Share share_;
  const uint64_t bytes_per_second_;
  const TempDir folder_;
  worker::Channel channel_;
  std::mutex stopping_;
  std::optional<Process> driver_;
  std::atomic<uint64_t> requests_ = 0;
  std::atomic<bool> cancelled_ = false;

  mutable std::mutex mutex_;  // Guards changes to this group.
  mutable std::condition_variable changed_;
  std::atomic<int> slots_ = 0;
  bool ended_ = false;
  std::deque<worker::Message> replies_;

  std::jthread listener_;
};

}  // namespace

void PrepareForSpark(Job& job) {
  if (std::ranges::count(job.inputs, "-") > 0) {
    throw Error(ErrorKind::kUsage, "Spark's executors cannot read our standard input",
                "leave out --master, or put the data where the executors can read it");
  }
  // The precheck must try SSH, which the executors need even where this machine does not.
  if (job.ship.copy_method == "auto" && !job.master.starts_with("local")) {
    job.ship.copy_method = "tar";
  }
  if (job.threads == 0) job.threads = 1;
}

std::unique_ptr<Executor> NewSparkExecutor(const Job& job, Share share,
                                           const std::string& work_dir) {
  return std::make_unique<SparkExecutor>(job, share, work_dir,
                                         worker::Channel::SocketPair(job.patience.timeout));
}

}  // namespace partload::executor
