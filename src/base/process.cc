#include "base/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <thread>

#include "base/error.h"
#include "base/file.h"
#include "base/start_folder.h"
#include "base/text.h"

namespace partload {
namespace {

constexpr size_t kMaxOutputBytes = 256 * kMiB;
constexpr size_t kMaxErrorBytes = 64 * kKiB;

std::vector<std::string> EnvironmentWith(const std::map<std::string, std::string>& extra) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!extra.contains(text.substr(0, text.find('=')))) entries.push_back(text);
  }
  for (const auto& [name, value] : extra) entries.push_back(name + "=" + value);
  return entries;
}

std::vector<char*> Pointers(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

struct ChildSetup {
  const char* program;
  char** argv;
  char** env;
  std::array<int, 4> fds;
  pid_t parent;        // 0 if the child may outlive it.
  const char* folder;  // Null for ours.
};

// Shares the parent's memory until execve, so it makes only system calls.
[[noreturn]] void BecomeChild(const ChildSetup& setup) {
  setsid();
  if (setup.parent != 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != setup.parent) _exit(127);
  }
  if (setup.folder != nullptr && chdir(setup.folder) != 0) _exit(127);
  // Copies first, because one of the sources may itself be numbered 0 to 3.
  std::array<int, 4> copies = setup.fds;
  for (int& fd : copies) fd = fd < 0 ? fd : fcntl(fd, F_DUPFD_CLOEXEC, 4);
  for (int target = 0; target < 4; ++target) {
    if (copies[target] >= 0) dup2(copies[target], target);
  }
  for (int number = 1; number < NSIG; ++number) signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  execve(setup.program, setup.argv, setup.env);
  _exit(127);
}

// fork() would copy the page tables of a worker that holds a whole batch, and posix_spawn() cannot
// ask for a signal on the parent's death.
pid_t StartChild(const ChildSetup& setup) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t pid = vfork();  // NOLINT(bugprone-unsafe-functions)
  if (pid == 0) BecomeChild(setup);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return pid;
}

// Appends what `from` has to `to`, and closes `from` at its end.
void Drain(File& from, std::string& to) {
  std::array<char, 16384> buffer{};
  const size_t count = from.Read(buffer.data(), buffer.size());
  to.append(buffer.data(), count);
  if (count == 0) from.Close();
}

}  // namespace

Process::Process(const SpawnOptions& options) {
  PARTLOAD_CHECK(!options.argv.empty());
  const std::optional<std::string> program = FindProgram(options.argv[0]);
  if (!program) {
    throw Error(ErrorKind::kCheck, fmt::format("cannot find the program {}", options.argv[0]),
                "install it, or put it on PATH");
  }
  std::vector<std::string> arguments = options.argv;
  std::vector<std::string> environment = EnvironmentWith(options.env);
  std::vector<char*> argv = Pointers(arguments);
  std::vector<char*> env = Pointers(environment);
  const File null = File::Open("/dev/null", O_RDWR);
  const auto or_null = [&](int fd) { return fd < 0 ? null.fd() : fd; };
  const std::optional<std::string> folder = FolderLeft();
  pid_ = StartChild({program->c_str(),
                     argv.data(),
                     env.data(),
                     {or_null(options.stdin_fd), or_null(options.stdout_fd),
                      or_null(options.stderr_fd), options.channel_fd},
                     options.die_with_parent ? getpid() : 0,
                     folder ? folder->c_str() : nullptr});
  if (pid_ < 0) throw SystemError("cannot start " + options.argv[0]);
}

Process::~Process() {
  if (status_) return;
  Signal(SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
}

std::optional<int> Process::Wait(Duration timeout) {
  const SteadyClock::time_point start = SteadyClock::now();
  std::chrono::microseconds pause(100);
  while (!status_) {
    int raw = 0;
    const pid_t ended = waitpid(pid_, &raw, WNOHANG);
    if (ended < 0) throw SystemError("cannot wait for a child process");
    if (ended == pid_) {
      status_ = WIFEXITED(raw) ? WEXITSTATUS(raw) : 128 + WTERMSIG(raw);
    } else if (Since(start) >= timeout) {
      break;
    } else {
      std::this_thread::sleep_for(pause);
      pause = std::min(pause * 2, std::chrono::microseconds(5000));
    }
  }
  return status_;
}

void Process::Signal(int signal) const {
  if (!status_) kill(-pid_, signal);
}

RunResult RunProgram(const std::vector<std::string>& argv, const RunOptions& options) {
  // A socket, so that writing to a child that has gone raises no SIGPIPE.
  std::array<int, 2> pair{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair.data()) != 0) {
    throw SystemError("cannot make a socket pair");
  }
  File in(pair[0], "a socket");
  File child_in(pair[1], "a socket");
  auto [out, child_out] = File::Pipe();
  auto [err, child_err] = File::Pipe();
  Process child({.argv = argv,
                 .env = options.env,
                 .stdin_fd = child_in.fd(),
                 .stdout_fd = child_out.fd(),
                 .stderr_fd = child_err.fd()});
  child_in.Close();
  child_out.Close();
  child_err.Close();

  const SteadyClock::time_point start = SteadyClock::now();
  RunResult result;
  std::string_view input = options.input;
  while ((out.fd() >= 0 || err.fd() >= 0) && Since(start) < options.timeout) {
    if (input.empty()) in.Close();
    std::array<pollfd, 3> fds = {
        {{in.fd(), POLLOUT, 0}, {out.fd(), POLLIN, 0}, {err.fd(), POLLIN, 0}}};
    // A daemon that the child left behind may hold the pipes open for ever.
    const bool ended = child.Wait(Duration(0)).has_value();
    if (poll(fds.data(), fds.size(), ended ? 0 : 50) == 0 && ended) break;
    if (fds[0].revents != 0) {
      const ssize_t sent = send(in.fd(), input.data(), input.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
      if (sent >= 0 || errno != EAGAIN) input.remove_prefix(sent < 0 ? input.size() : sent);
    }
    if (fds[1].revents != 0) Drain(out, result.out);
    if (fds[2].revents != 0) Drain(err, result.err);
    if (result.err.size() > kMaxErrorBytes) result.err.erase(0, result.err.size() - kMaxErrorBytes);
    if (result.out.size() > kMaxOutputBytes) {
      throw Error(ErrorKind::kOther,
                  fmt::format("{} printed more than {}", argv[0], FormatSize(kMaxOutputBytes)));
    }
  }
  const std::optional<int> status = child.Wait(options.timeout - Since(start));
  if (!status) {
    throw Error(ErrorKind::kTemporary,
                fmt::format("{} did not finish in {}", argv[0], FormatDuration(options.timeout)));
  }
  result.status = *status;
  return result;
}

std::optional<std::string> FindProgram(const std::string& name) {
  const auto runnable = [](const std::string& path) {
    return access(path.c_str(), X_OK) == 0 && !IsDirectory(path);
  };
  const std::filesystem::path start = FolderLeft().value_or("");
  if (Contains(name, "/"))
    return runnable(start / name) ? std::optional<std::string>(start / name) : std::nullopt;
  for (const std::string& folder : Split(GetEnv("PATH", "/usr/bin:/bin"), ':')) {
    std::string path = start / folder / name;
    if (!folder.empty() && runnable(path)) return path;
  }
  return std::nullopt;
}

std::string OwnExecutable() { return std::filesystem::read_symlink("/proc/self/exe").string(); }

std::string GetEnv(const char* name, const std::string& fallback) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : fallback;
}

uint64_t ResidentBytes() {
  const std::string pages = Split(ReadFile("/proc/self/statm"), ' ').at(1);
  return ParseUnsigned(pages).value() * sysconf(_SC_PAGESIZE);
}

}  // namespace partload
