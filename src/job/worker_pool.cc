#include "job/worker_pool.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/interrupt.h"
#include "base/process.h"
#include "base/text.h"
#include "plan/json.h"

namespace partload::job {

struct WorkerPool::Worker {
  Worker(const std::string& parent, Duration timeout)
      : Worker(parent, Channel::SocketPair(timeout)) {}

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
    return {ErrorKind::kTemporary,
            fmt::format("a worker ended with status {}{}{}", status, log.empty() ? "" : ": ",
                        Trim(log)),
            status == 128 + SIGKILL ? "if the system ran out of memory, lower --memory" : ""};
  }

  TempDir folder;
  Channel channel;
  Process process;
  std::shared_ptr<const Plan> plan;  // The last that it was sent.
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
                           const Crew& crew) {
  // An engine keeps the limits that it started with.
  std::string secrets_json = ToJson(secrets);
  if (plan_ && (crew.workers != crew_.workers || secrets_json != secrets_json_)) Dismiss();
  plan_ = plan;
  secrets_json_ = std::move(secrets_json);
  crew_ = crew;
  for (const std::unique_ptr<Worker>& worker : idle_) Brief(*worker, plan);
}

void WorkerPool::LendConnections(Message words) {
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

std::unique_ptr<WorkerPool::Worker> WorkerPool::Acquire() {
  const std::lock_guard lock(mutex_);
  if (idle_.empty()) return std::make_unique<Worker>(work_dir_, timeout_);
  std::unique_ptr<Worker> worker = std::move(idle_.back());
  idle_.pop_back();
  return worker;
}

// A failure to send shows when the reply is awaited.
void WorkerPool::Brief(Worker& worker, const std::shared_ptr<const Plan>& plan) {
  if (!worker.plan) {
    worker.channel.Send({"start", ToJson(*plan), secrets_json_, ToJson(crew_.share)});
  } else if (worker.plan != plan) {
    worker.channel.Send({"plan", ToJson(*plan)});
  }
  worker.plan = plan;
}

Message WorkerPool::Call(const std::shared_ptr<const Plan>& plan, const Message& request,
                         const StageListener& listener) {
  constexpr Duration kPoll(50);
  std::unique_ptr<Worker> worker = Acquire();
  Brief(*worker, plan);
  worker->channel.Send(request);
  // Counted in polls, so that time for which we ourselves were suspended is not held against it.
  for (Duration silence(0); silence < timeout_; silence += kPoll) {
    ThrowIfInterrupted();
    if (cancelled_) throw Error(ErrorKind::kOther, "cancelled");
    if (!worker->channel.Ready(kPoll)) continue;
    silence = Duration(0);
    std::optional<Message> message = worker->channel.Receive();
    if (!message) throw worker->Died();
    const std::string& type = message->at(0);
    if (type == "error") throw ErrorFrom(*message);
    if (type == "progress" && listener.progress) listener.progress(ProgressFrom(*message));
    if (type == "warning" && listener.notify) listener.notify(message->at(1));
    if (type == "done") {
      const std::lock_guard lock(mutex_);
      idle_.push_back(std::move(worker));
      return std::move(*message);
    }
  }
  throw Error(ErrorKind::kTemporary, "a worker was silent for " + FormatDuration(timeout_));
}

Manifest WorkerPool::Stage(const std::shared_ptr<const Plan>& plan, const StageTask& task,
                           const StageListener& listener) {
  return FromJson<Manifest>(Call(plan,
                                 {"stage", ToJson(task.batch), std::to_string(task.attempt),
                                  std::to_string(task.max_errors)},
                                 listener)
                                .at(1));
}

Trial WorkerPool::Try(const Batch& sample) {
  const Message reply = Call(plan_, {"try", ToJson(sample)}, {});
  return {std::stoull(reply.at(1)), std::stoull(reply.at(2)), std::stoull(reply.at(3))};
}

}  // namespace partload::job
