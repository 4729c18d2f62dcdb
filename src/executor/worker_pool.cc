#include "executor/worker_pool.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <utility>

#include "base/error.h"
#include "base/interrupt.h"
#include "base/process.h"
#include "base/shortage.h"
#include "base/text.h"
#include "engine/failure.h"
#include "executor/stall_watch.h"
#include "model/json.h"

namespace partload::executor {

struct WorkerPool::Worker {
  Worker(const std::string& parent, Duration timeout)
      : Worker(parent, worker::Channel::SocketPair(timeout)) {}

  Worker(const std::string& parent, std::pair<File, File> sockets)
      : folder(parent, "w"),
        channel(std::move(sockets.first)),
        // It outlives the thread that starts it, and watches the channel for our death.
        process({.argv = {OwnExecutable(), "worker", folder.path()},
                 .env = {{"TMPDIR", folder.path()}},
                 .stdin_fd = STDIN_FILENO,
                 .stderr_fd = File::Create(LogPath()).fd(),
                 .channel_fd = sockets.second.fd(),
                 .die_with_parent = false}) {}

  std::string LogPath() const { return folder.path() + "/stderr"; }

  Error Died() {
    constexpr size_t kShownBytes = 2000;
    const int status = process.Wait(std::chrono::seconds(5)).value_or(0);
    std::string log = ReadFile(LogPath());
    log.erase(0, log.size() - std::min(log.size(), kShownBytes));
    const std::string message = fmt::format("a worker ended with status {}{}{}", status,
                                            log.empty() ? "" : ": ", Trim(log));
    if (status == 128 + SIGKILL) {
      return {ErrorKind::kTemporary, message, "if the system ran out of memory, lower --memory"};
    }
    if (status == 128 + SIGXFSZ) {
      return ShortageError(EFBIG, "a worker cannot write a file: File too large").value();
    }
    // The engine aborts on some failures to get memory or a thread, after it has printed why.
    Error said = engine::EngineError(log);
    if (said.kind() == ErrorKind::kTemporary) return said;
    return ShortageError(LikelyShortage(), message).value_or(Error(ErrorKind::kTemporary, message));
  }

  TempDir folder;
  worker::Channel channel;
  Process process;
  std::shared_ptr<const Plan> plan;  // The last that it was sent.
  bool alone = false;                // Whether it has the whole shares's share.
};

WorkerPool::WorkerPool(std::string work_dir, Duration timeout)
    : work_dir_(std::move(work_dir)),
      timeout_(std::max<Duration>(timeout, std::chrono::seconds(10))) {}

WorkerPool::~WorkerPool() { Dismiss(); }

void WorkerPool::Warm(int count) {
  const std::lock_guard lock(mutex_);
  while (std::ssize(idle_) < count) idle_.push_back(std::make_unique<Worker>(work_dir_, timeout_));
}

void WorkerPool::Configure(const std::shared_ptr<const Plan>& plan, const Secrets& secrets,
                           const worker::WorkerShares& shares) {
  // An engine keeps the limits that it started with.
  std::string secrets_json = ToJson(secrets);
  if (plan_ && (shares.workers != shares_.workers || secrets_json != secrets_json_)) Dismiss();
  plan_ = plan;
  secrets_json_ = std::move(secrets_json);
  shares_ = shares;
  for (const std::unique_ptr<Worker>& worker : idle_) Brief(*worker, plan);
}

void WorkerPool::ShareAccess(worker::Message words) {
  words.insert(words.begin(), "access");
  access_ = std::move(words);
  for (const std::unique_ptr<Worker>& worker : idle_) {
    if (worker->plan) worker->channel.Send(access_);
  }
}

void WorkerPool::LendConnections(worker::Message words) {
  if (words.empty() || idle_.empty()) return;
  words.insert(words.begin(), "connections");
  idle_.back()->channel.Send(words);
}

void WorkerPool::Dismiss() {
  const std::lock_guard lock(mutex_);
  dismissed_ = std::move(idle_);
  idle_.clear();
  for (const std::unique_ptr<Worker>& worker : dismissed_) worker->process.Signal(SIGKILL);
}

std::unique_ptr<WorkerPool::Worker> WorkerPool::Acquire(bool alone) {
  const std::lock_guard lock(mutex_);
  std::erase_if(idle_, [&](const auto& worker) { return worker->alone != alone; });
  if (idle_.empty()) {
    idle_.push_back(std::make_unique<Worker>(work_dir_, timeout_));
    idle_.back()->alone = alone;
  }
  std::unique_ptr<Worker> worker = std::move(idle_.back());
  idle_.pop_back();
  return worker;
}

// A failure to send shows when the reply is awaited.
void WorkerPool::Brief(Worker& worker, const std::shared_ptr<const Plan>& plan) {
  if (!worker.plan) {
    Share share = shares_.share;
    if (worker.alone) {
      share.memory_bytes *= shares_.workers;
      share.bytes_per_second *= shares_.workers;
    }
    worker.channel.Send({"start", ToJson(*plan), secrets_json_, ToJson(share)});
    worker.channel.Send(access_);
  } else if (worker.plan != plan) {
    worker.channel.Send({"plan", ToJson(*plan)});
  }
  worker.plan = plan;
}

worker::Message WorkerPool::Call(const std::shared_ptr<const Plan>& plan, const Batch& batch,
                                 const worker::Message& request,
                                 const worker::StageListener& listener) {
  const auto run = [&](bool alone) {
    std::unique_ptr<Worker> worker = Acquire(alone);
    Brief(*worker, plan);
    worker->channel.Send(request);
    return Await(std::move(worker), batch, listener);
  };
  if (narrow_) {
    const std::lock_guard turn(turn_);
    return run(true);
  }
  try {
    const std::shared_lock turn(turn_);
    return run(false);
  } catch (const Error& error) {
    if (error.server_code() != kMemoryLimitCode || error.kind() != ErrorKind::kCheck ||
        shares_.workers == 1) {
      throw;
    }
    narrow_ = true;
    throw error.As(ErrorKind::kTemporary,
                   "pass --threads 1, so that one worker has all the memory");
  }
}

worker::Message WorkerPool::Await(std::unique_ptr<Worker> worker, const Batch& batch,
                                  const worker::StageListener& listener) {
  constexpr Duration kPoll(50);
  StallWatch watch(worker->process.pid(), *worker->plan, batch, timeout_);
  // Counted in polls, so that time for which we ourselves were suspended is not held against it.
  for (Duration silence(0); silence < timeout_; silence += kPoll) {
    ThrowIfInterrupted();
    if (cancelled_) throw Error(ErrorKind::kOther, "cancelled");
    if (!worker->channel.Ready(kPoll)) continue;
    const Duration elapsed = std::exchange(silence, Duration(0));
    std::optional<worker::Message> message = worker->channel.Receive();
    if (!message) throw worker->Died();
    const std::string& type = message->at(0);
    if (type == "error") throw worker::ErrorFrom(*message);
    if (type == "progress") {
      const worker::StageProgress progress = worker::ProgressFrom(*message);
      watch.Note(progress, elapsed);
      if (listener.progress) listener.progress(progress);
    }
    if (type == "warning" && listener.notify) listener.notify(message->at(1));
    if (type == "done") {
      const std::lock_guard lock(mutex_);
      idle_.push_back(std::move(worker));
      return std::move(*message);
    }
  }
  throw Error(ErrorKind::kTemporary, "a worker was silent for " + FormatDuration(timeout_));
}

Manifest WorkerPool::Stage(const std::shared_ptr<const Plan>& plan, const worker::StageTask& task,
                           const worker::StageListener& listener) {
  return FromJson<Manifest>(Call(plan, task.batch,
                                 {"stage", ToJson(task.batch), std::to_string(task.attempt),
                                  std::to_string(task.max_errors)},
                                 listener)
                                .at(1));
}

std::vector<Slice> WorkerPool::CutRanges(const format::RangeRequest& request) {
  const Batch done{.slices = {request.done}};
  const worker::Message words = {"cut", ToJson(done), std::to_string(request.batch_bytes),
                                 std::to_string(request.workers)};
  return FromJson<Batch>(Call(plan_, done, words, {}).at(1)).slices;
}

worker::Trial WorkerPool::Try(const Batch& sample) {
  const auto call = [&] { return Call(plan_, sample, {"try", ToJson(sample)}, {}); };
  worker::Message reply;
  try {
    reply = call();
  } catch (const Error& error) {
    if (error.server_code() != kMemoryLimitCode || error.kind() != ErrorKind::kTemporary) throw;
    reply = call();  // The worker is alone now.
  }
  return {std::stoull(reply.at(1)), std::stoull(reply.at(2)), std::stoull(reply.at(3)),
          std::stoll(reply.at(4))};
}

std::string WorkerPool::Query(const std::shared_ptr<const Plan>& plan,
                              const std::vector<StagedPart>& parts, const std::string& select) {
  return Call(plan, {}, {"query", ToJson(Manifest{.parts = parts}), select}, {}).at(1);
}

}  // namespace partload::executor
