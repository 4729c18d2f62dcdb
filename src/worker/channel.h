// Messages between the coordinator and a worker, over a socket.
//
//   to a worker     start PLAN SECRETS SHARE | plan PLAN                      no reply
//                   stage BATCH ATTEMPT MAX_ERRORS | try BATCH | query MANIFEST SQL
//                   cut BATCH BYTES WORKERS
//   from a worker   progress ... | warning TEXT                               any number, then
//                   done RESULT... | error KIND MESSAGE HINT CODE
#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/file.h"
#include "worker/task.h"

namespace partload::worker {

using Message = std::vector<std::string>;

class Channel {
 public:
  explicit Channel(File socket) : socket_(std::move(socket)) {}
  static std::pair<File, File> SocketPair(Duration timeout);

  // Any thread may call it. False if the other side has gone, or reads nothing for the time-out.
  bool Send(const Message& message);
  // Nothing if the other side has gone, or stops within a message for the time-out.
  std::optional<Message> Receive();
  // Whether Receive() has something to return, within `timeout`.
  bool Ready(Duration timeout) const;
  // Whether the other side has gone, within `timeout`.
  bool HungUp(Duration timeout) const;

 private:
  bool ReadExactly(char* buffer, size_t size);

  File socket_;
  std::mutex sending_;
};

Message ToMessage(const Error& error);
Error ErrorFrom(const Message& message);
Message ToMessage(const StageProgress& progress);
StageProgress ProgressFrom(const Message& message);

}  // namespace partload::worker
