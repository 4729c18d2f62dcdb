#include "store/uplink/uplink.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace partload::store {
namespace {

// The node starts a process for each piece.
constexpr uint64_t kLeastBufferOfFile = 128 * kKiB;

}  // namespace

class Uplink::Writer final : public FolderWriter {
 public:
  Writer(Uplink& uplink, int shard)
      : uplink_(uplink),
        shard_(shard),
        name_(uplink.options_.attempt.ToString() + "-up" + RandomHex(16)) {}

  void Append(const std::string& name, std::string_view bytes) override {
    HeldFile& file = files_[name];
    file.summer.Add(bytes);
    file.bytes += bytes;
    held_bytes_ += bytes.size();
    if (held_bytes_ > uplink_.options_.buffer_bytes) PushLargest();
  }

  std::string Finish() override {
    Contents contents;
    std::vector<FilePiece> pieces;
    for (auto& [name, file] : files_) {
      contents.bytes += contents.files.emplace_back(file.summer.Finish(name)).size;
      const bool whole = file.offset == 0;
      if (whole || !file.bytes.empty()) pieces.push_back(TakePiece(name, file, whole));
    }
    // Its directory is made by unpacking.
    PARTLOAD_CHECK(std::ranges::any_of(pieces, &FilePiece::whole));
    const uint64_t pushes = uplink_.Push(std::move(pieces));
    const std::lock_guard lock(uplink_.mutex_);
    uplink_.finished_[name_] = {std::move(contents), pushes};
    return name_;
  }

 private:
  struct HeldFile {
    FileSummer summer;
    uint64_t offset = 0;  // Of `bytes`.
    std::string bytes;
  };

  FilePiece TakePiece(const std::string& name, HeldFile& file, bool whole) {
    FilePiece piece{shard_, name_, name, file.offset, std::exchange(file.bytes, {}), whole};
    file.offset += piece.bytes.size();
    held_bytes_ -= piece.bytes.size();
    return piece;
  }

  void PushLargest() {
    std::vector<FilePiece> pieces;
    while (held_bytes_ > uplink_.options_.buffer_bytes / 2) {
      auto& [name, file] = *std::ranges::max_element(
          files_, {}, [](const auto& each) { return each.second.bytes.size(); });
      pieces.push_back(TakePiece(name, file, false));
    }
    uplink_.Push(std::move(pieces));
  }

  Uplink& uplink_;
  const int shard_;
  const std::string name_;
  std::map<std::string, HeldFile> files_;
  uint64_t held_bytes_ = 0;
};

Uplink::Uplink(UplinkOptions options, Sender send)
    : options_(std::move(options)), send_(std::move(send)) {}

Uplink::~Uplink() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  changed_.notify_all();
}

std::unique_ptr<FolderWriter> Uplink::Open(int shard, size_t files, uint64_t bytes) {
  const uint64_t most = options_.buffer_bytes;
  if (most == 0 || (bytes > most && files * kLeastBufferOfFile > most)) return nullptr;
  return std::make_unique<Writer>(*this, shard);
}

uint64_t Uplink::Push(std::vector<FilePiece> pieces) {
  uint64_t bytes = 0;
  for (const FilePiece& piece : pieces) bytes += piece.bytes.size();
  std::unique_lock lock(mutex_);
  const auto may_go_on = [&] {
    return failure_ || queue_.empty() || queued_bytes_ + bytes <= options_.buffer_bytes;
  };
  if (!may_go_on()) {
    // It is said again and again, because other writers say the opposite as they go on.
    do {
      options_.waiting(true);
    } while (!changed_.wait_for(lock, std::chrono::seconds(1), may_go_on));
    options_.waiting(false);
  }
  if (failure_) std::rethrow_exception(failure_);
  if (!thread_.joinable()) thread_ = std::jthread([this] { SendQueued(); });
  std::ranges::move(pieces, std::back_inserter(queue_));
  queued_bytes_ += bytes;
  changed_.notify_all();
  return ++pushes_;
}

void Uplink::SendQueued() {
  std::unique_lock lock(mutex_);
  while (!failure_) {
    changed_.wait(lock, [&] { return closed_ || !queue_.empty(); });
    if (closed_) return;
    std::vector<FilePiece> pieces = std::exchange(queue_, {});
    const uint64_t pushes = pushes_;
    queued_bytes_ = 0;
    changed_.notify_all();
    lock.unlock();
    std::exception_ptr failure;
    try {
      const SteadyClock::time_point start = SteadyClock::now();
      send_(std::move(pieces));
      options_.sent(Since(start));
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    failure_ = failure;
    sent_pushes_ = pushes;
    changed_.notify_all();
  }
}

Contents Uplink::Take(const std::string& part) {
  std::unique_lock lock(mutex_);
  Finished finished = std::move(finished_.at(part));
  finished_.erase(part);
  changed_.wait(lock, [&] { return failure_ || sent_pushes_ >= finished.pushes; });
  if (failure_) std::rethrow_exception(failure_);
  return std::move(finished.contents);
}

}  // namespace partload::store
