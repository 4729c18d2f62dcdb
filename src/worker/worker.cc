#include "worker/worker.h"

#include <fcntl.h>

#include <csignal>
#include <thread>

#include "engine/library.h"
#include "model/json.h"
#include "worker/batch_stager.h"
#include "worker/channel.h"

namespace partload::worker {
namespace {

constexpr int kChannelFd = 3;
constexpr Duration kHeartbeat(200);

class WorkerLoop {
 public:
  explicit WorkerLoop(std::string work_dir) : work_dir_(std::move(work_dir)) {}

  void Run() {
    std::thread([this] { Beat(); }).detach();
    // Loading takes long enough to be worth doing while the coordinator discovers the cluster.
    Prepare([] { engine::LoadLibrary(); });
    while (const std::optional<Message> request = channel_.Receive()) {
      const Message& words = *request;
      if (words[0] == "start") {
        Prepare([&] {
          stager_.emplace(FromJson<Plan>(words[1]), FromJson<Secrets>(words[2]),
                          FromJson<Share>(words[3]), work_dir_);
        });
      } else if (words[0] == "plan") {
        Prepare([&] { stager_->SetPlan(FromJson<Plan>(words[1])); });
      } else if (words[0] == "access") {
        Prepare([&] { stager_->nodes().Trust(std::span(words).subspan(1)); });
      } else if (words[0] == "connections") {
        Prepare([&] { stager_->nodes().Borrow(std::span(words).subspan(1)); });
      } else {
        Answer(words);
      }
    }
    raise(SIGKILL);
  }

 private:
  // These steps have no reply, so their failure answers the next request.
  void Prepare(const std::function<void()>& step) {
    try {
      if (!failure_) step();
    } catch (...) {
      failure_ = CurrentError();
    }
  }

  void Answer(const Message& request) {
    SetProgress(StageProgress{});
    Message reply;
    try {
      reply = failure_ ? ToMessage(*failure_) : Perform(request);
    } catch (...) {
      reply = ToMessage(CurrentError());
    }
    SendProgress();
    SetProgress(std::nullopt);
    channel_.Send(reply);
  }

  Message Perform(const Message& request) {
    if (request[0] == "query") {
      return {"done", stager_->Query(FromJson<Manifest>(request[1]).parts, request[2])};
    }
    const Batch batch = FromJson<Batch>(request[1]);
    const StageListener listener{
        [this](const StageProgress& progress) { SetProgress(progress); },
        [this](const std::string& text) { channel_.Send({"warning", text}); }};
    if (request[0] == "cut") {
      const format::RangeRequest ranges{batch.slices.at(0), std::stoull(request[2]),
                                        std::stoi(request[3])};
      return {"done", ToJson(Batch{.slices = stager_->CutRanges(ranges, listener)})};
    }
    if (request[0] == "try") {
      const Trial trial = stager_->Try(batch, listener);
      return {"done", std::to_string(trial.rows), std::to_string(trial.partitions),
              std::to_string(trial.columns), std::to_string(trial.first_expiry)};
    }
    return {"done", ToJson(stager_->Stage({batch, std::stoull(request[2]), std::stoull(request[3])},
                                          listener))};
  }

  void SetProgress(std::optional<StageProgress> progress) {
    const std::lock_guard lock(mutex_);
    progress_ = std::move(progress);
  }

  void SendProgress() {
    const std::lock_guard lock(mutex_);
    if (progress_) channel_.Send(ToMessage(*progress_));
  }

  void Beat() {
    while (!channel_.HungUp(kHeartbeat)) SendProgress();
    raise(SIGKILL);
  }

  const std::string work_dir_;
  Channel channel_{File(kChannelFd, "the coordinator's socket")};
  std::optional<BatchStager> stager_;
  std::optional<Error> failure_;
  std::mutex mutex_;
  std::optional<StageProgress> progress_;  // Set while a request is being served.
};

}  // namespace

void RunWorker(const std::string& work_dir) {
  if (fcntl(kChannelFd, F_SETFD, FD_CLOEXEC) != 0) {
    throw Error(ErrorKind::kUsage, "only partload itself runs this command");
  }
  // A service manager signals every process of a unit; the coordinator decides when to stop.
  std::signal(SIGINT, SIG_IGN);
  std::signal(SIGTERM, SIG_IGN);
  WorkerLoop(work_dir).Run();
}

}  // namespace partload::worker
