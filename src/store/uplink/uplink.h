// Sends parts while they are written, so that they never lie on the temp disk.
//
// A writer's bytes are summed and held in memory. When it holds too many, and when its part is
// finished, they go into a queue, which a thread of the uplink's own sends.
#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "base/folder_writer.h"
#include "store/uplink/receiver.h"

namespace partload::store {

struct UplinkOptions {
  StagedName attempt;  // Its part is 0.
  // For each writer, for the queue, and for what is being sent. With 0, nothing is sent this way.
  uint64_t buffer_bytes = 0;
  // Any thread may call these: as a writer starts and stops waiting, and after each send.
  std::function<void(bool)> waiting = [](bool) {};
  std::function<void(Duration)> sent = [](Duration) {};
};

// Any thread may call it. After a send has failed, every call throws that failure.
class Uplink {
 public:
  // Takes pieces for any shards, each file's in order.
  using Sender = std::function<void(std::vector<FilePiece>)>;

  Uplink(UplinkOptions options, Sender send);
  // Drops what is queued, and waits for the send that is under way.
  ~Uplink();

  // For a part of about that many large files and bytes. Null if its files would have to go in
  // pieces so small that they would burden the node. It must not outlive the uplink.
  std::unique_ptr<FolderWriter> Open(int shard, size_t files, uint64_t bytes);
  // Waits until the finished part of this name has been sent, and tells what it holds.
  Contents Take(const std::string& part);

 private:
  class Writer;
  struct Finished {
    Contents contents;
    uint64_t pushes = 0;  // It has been sent when so many have.
  };

  // Waits for room. Returns how many pushes there have been.
  uint64_t Push(std::vector<FilePiece> pieces);
  void SendQueued();

  const UplinkOptions options_;
  const Sender send_;

  std::mutex mutex_;  // Guards this group.
  std::condition_variable changed_;
  std::vector<FilePiece> queue_;
  uint64_t queued_bytes_ = 0;
  uint64_t pushes_ = 0;
  uint64_t sent_pushes_ = 0;
  std::map<std::string, Finished> finished_;
  std::exception_ptr failure_;
  bool closed_ = false;
  std::jthread thread_;  // Started by the first push.
};

}  // namespace partload::store
