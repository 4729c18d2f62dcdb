#include "worker/channel.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

namespace partload::worker {
namespace {

constexpr uint64_t kLongestField = kGiB;

void AppendLength(std::string& bytes, uint64_t length) {
  bytes.append(reinterpret_cast<const char*>(&length), sizeof length);
}

bool PollFor(int fd, short events, Duration timeout) {
  pollfd entry{fd, events, 0};
  return poll(&entry, 1, static_cast<int>(timeout.count())) > 0;
}

}  // namespace

std::pair<File, File> Channel::SocketPair(Duration timeout) {
  std::array<int, 2> fds{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds.data()) != 0) {
    throw SystemError("cannot make a socket pair");
  }
  const timeval limit{timeout.count() / 1000 + 1, 0};
  setsockopt(fds[0], SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
  setsockopt(fds[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  return {File(fds[0], "a worker's socket"), File(fds[1], "a worker's socket")};
}

bool Channel::Send(const Message& message) {
  std::string bytes;
  AppendLength(bytes, message.size());
  for (const std::string& field : message) {
    AppendLength(bytes, field.size());
    bytes += field;
  }
  const std::lock_guard lock(sending_);
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t sent =
        TEMP_FAILURE_RETRY(send(socket_.fd(), rest.data(), rest.size(), MSG_NOSIGNAL));
    if (sent < 0) return false;
    rest.remove_prefix(sent);
  }
  return true;
}

bool Channel::ReadExactly(char* buffer, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t count = TEMP_FAILURE_RETRY(::read(socket_.fd(), buffer + done, size - done));
    if (count <= 0) return false;
    done += count;
  }
  return true;
}

std::optional<Message> Channel::Receive() {
  uint64_t fields = 0;
  if (!ReadExactly(reinterpret_cast<char*>(&fields), sizeof fields)) return std::nullopt;
  Message message;
  while (message.size() < fields) {
    uint64_t length = 0;
    if (!ReadExactly(reinterpret_cast<char*>(&length), sizeof length)) return std::nullopt;
    PARTLOAD_CHECK(length <= kLongestField);
    if (!ReadExactly(message.emplace_back(length, '\0').data(), length)) return std::nullopt;
  }
  return message;
}

bool Channel::Ready(Duration timeout) const { return PollFor(socket_.fd(), POLLIN, timeout); }

bool Channel::HungUp(Duration timeout) const { return PollFor(socket_.fd(), POLLRDHUP, timeout); }

Message ToMessage(const Error& error) {
  return {"error", std::to_string(static_cast<int>(error.kind())), error.message(), error.hint(),
          std::to_string(error.server_code())};
}

Error ErrorFrom(const Message& message) {
  return {static_cast<ErrorKind>(std::stoi(message.at(1))), message.at(2), message.at(3),
          std::stoi(message.at(4))};
}

Message ToMessage(const StageProgress& progress) {
  using std::to_string;
  return {"progress",
          to_string(progress.rows_read),
          to_string(progress.bytes_read),
          to_string(progress.parts_built),
          to_string(progress.parts_staged),
          progress.waiting_on,
          to_string(progress.reading.count()),
          to_string(progress.building.count()),
          to_string(progress.shipping.count()),
          to_string(progress.rows_spilled),
          to_string(progress.rows_unspilled)};
}

StageProgress ProgressFrom(const Message& message) {
  const auto number = [&](size_t i) { return static_cast<uint64_t>(std::stoull(message.at(i))); };
  return {number(1),           number(2),           number(3),           number(4), message.at(5),
          Duration(number(6)), Duration(number(7)), Duration(number(8)), number(9), number(10)};
}

}  // namespace partload::worker
