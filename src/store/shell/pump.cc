#include "store/shell/pump.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/file.h"
#include "base/interrupt.h"

namespace partload::store {
namespace {

constexpr size_t kMostOutputBytes = 256 * kMiB;
constexpr size_t kMostErrorBytes = 64 * kKiB;
constexpr int kTickMilliseconds = 100;

// Not a pipe, so that writing to a program that has gone raises no SIGPIPE.
std::pair<File, File> InputSockets() {
  std::array<int, 2> fds{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds.data()) != 0) {
    throw SystemError("cannot make a socket pair");
  }
  const int size = kMiB;
  setsockopt(fds[0], SOL_SOCKET, SO_SNDBUF, &size, sizeof size);
  return {File(fds[0], "a socket"), File(fds[1], "a socket")};
}

// Changes whenever the process reads or writes. Where the kernel doesn't tell, it always changes,
// and only the connection's keep-alives detect a stall.
std::string IoCounters(pid_t pid) {
  try {
    return ReadFile(fmt::format("/proc/{}/io", pid));
  } catch (const Error&) {
    return std::to_string(SteadyClock::now().time_since_epoch().count());
  }
}

class Streams {
 public:
  Streams(const PumpOptions& options, File& in, File& out, File& err)
      : options_(options), in_(in), out_(out), err_(err) {
    if (!options.feed) in_.Close();
  }

  bool open() const { return out_.fd() >= 0 || err_.fd() >= 0; }
  RunResult& result() { return result_; }

  // Returns whether any stream was ready within the time.
  bool Move(int milliseconds) {
    std::array<pollfd, 3> fds = {
        {{fed_ ? -1 : in_.fd(), POLLOUT, 0}, {out_.fd(), POLLIN, 0}, {err_.fd(), POLLIN, 0}}};
    if (poll(fds.data(), fds.size(), milliseconds) <= 0) return false;
    if (fds[0].revents != 0) Send();
    if (fds[1].revents != 0) TakeOutput(Receive(out_));
    if (fds[2].revents != 0) {
      std::string& err = result_.err += Receive(err_);
      if (err.size() > kMostErrorBytes) err.erase(0, err.size() - kMostErrorBytes);
    }
    return true;
  }

 private:
  void Send() {
    if (pending_.empty()) pending_ = options_.feed();
    if (pending_.empty()) {
      fed_ = true;
      if (!options_.answered) in_.Close();
      return;
    }
    const ssize_t sent =
        send(in_.fd(), pending_.data(), pending_.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent >= 0) return pending_.remove_prefix(sent);
    // The program has stopped reading. Its status says why.
    if (errno != EAGAIN && errno != EINTR) in_.Close();
  }

  std::string_view Receive(File& from) {
    const size_t count = from.Read(buffer_.data(), buffer_.size());
    if (count == 0) from.Close();
    return {buffer_.data(), count};
  }

  void TakeOutput(std::string_view bytes) {
    if (options_.drain) return options_.drain(bytes);
    result_.out += bytes;
    if (result_.out.size() > kMostOutputBytes) {
      throw Error(ErrorKind::kOther, "a command printed more than " + FormatSize(kMostOutputBytes));
    }
  }

  const PumpOptions& options_;
  File& in_;
  File& out_;
  File& err_;
  bool fed_ = false;
  std::string_view pending_;
  std::string buffer_ = std::string(64 * kKiB, '\0');
  RunResult result_;
};

}  // namespace

PumpedProgram::PumpedProgram(SpawnOptions options) {
  File child_in;
  File child_out;
  File child_err;
  std::tie(in_, child_in) = InputSockets();
  std::tie(out_, child_out) = File::Pipe();
  std::tie(err_, child_err) = File::Pipe();
  options.stdin_fd = child_in.fd();
  options.stdout_fd = child_out.fd();
  options.stderr_fd = child_err.fd();
  process_ = std::make_unique<Process>(options);
}

std::optional<RunResult> PumpedProgram::Run(const PumpOptions& options) {
  Process& child = *process_;
  Streams streams(options, in_, out_, err_);
  std::string counters;
  for (SteadyClock::time_point alive = SteadyClock::now(); streams.open();) {
    if (options.copies_files) ThrowIfInterrupted();
    if (streams.Move(kTickMilliseconds)) {
      if (options.answered && options.answered(streams.result()))
        return std::move(streams.result());
      alive = SteadyClock::now();
    } else if (child.Wait(Duration(0))) {
      // The shared connection may hold the pipes open for longer.
      if (!streams.Move(0)) break;
    } else if (options.copies_files && IoCounters(child.pid()) != counters) {
      counters = IoCounters(child.pid());
      alive = SteadyClock::now();
    } else if (Since(alive) > options.silence) {
      return std::nullopt;
    }
  }
  const std::optional<int> status = child.Wait(options.silence);
  if (!status) return std::nullopt;
  streams.result().status = *status;
  return std::move(streams.result());
}

Feed FeedOf(std::string bytes) {
  return [bytes = std::move(bytes), given = false]() mutable {
    return std::exchange(given, true) ? std::string_view() : std::string_view(bytes);
  };
}

}  // namespace partload::store
