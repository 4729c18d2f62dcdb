#include "store/shell/connection.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/error.h"
#include "base/quote.h"
#include "base/text.h"
#include "store/shell/helper.h"

namespace partload::store {
namespace {

using Words = std::vector<std::string>;
using SshConfig = std::map<std::string, std::string>;

// What ssh would do, by its configuration files and these flags.
SshConfig EffectiveConfig(const Words& flags, const std::string& host) {
  Words argv = {"ssh", "-G", "-T"};
  argv.insert(argv.end(), flags.begin(), flags.end());
  argv.insert(argv.end(), {"--", host});
  const RunResult result = RunProgram(argv);
  if (result.status != 0) {
    throw Error(ErrorKind::kCheck, fmt::format("ssh to {}: {}", host, Trim(result.err)),
                "check --ssh-option and ~/.ssh/config");
  }
  SshConfig config;
  for (const std::string& line : Split(result.out, '\n')) {
    const size_t space = line.find(' ');
    if (space != std::string::npos) config[line.substr(0, space)] = line.substr(space + 1);
  }
  return config;
}

// Our choices, for what the user has left open.
Words Preferences(const SshTarget& target) {
  static const std::string stock_ciphers = EffectiveConfig({"-F/dev/null"}, "node")["ciphers"];
  SshConfig config = EffectiveConfig(target.flags, target.host);
  const int64_t seconds = std::max<int64_t>(1, target.timeout.count() / 1000);
  Words flags = {"-oLogLevel=INFO", "-oNumberOfPasswordPrompts=1"};
  if (config["stricthostkeychecking"] == "ask") flags.emplace_back("-oStrictHostKeyChecking=yes");
  if (config["connecttimeout"] == "none")
    flags.push_back(fmt::format("-oConnectTimeout={}", seconds));
  if (config["serveraliveinterval"] == "0") {
    flags.push_back(fmt::format("-oServerAliveInterval={}", (seconds + 3) / 4));
  }
  if (config["ciphers"] == stock_ciphers) {
    // Processors have instructions for AES-GCM, and none for ssh's first choice.
    Words ciphers = Split(stock_ciphers, ',');
    std::ranges::stable_partition(ciphers, [](const auto& name) { return Contains(name, "-gcm"); });
    flags.push_back("-oCiphers=" + Join(ciphers, ","));
  }
  return flags;
}

// ssh keeps the first value that it gets for an option.
SpawnOptions MasterOptions(const SshTarget& target, const std::string& socket_path) {
  SpawnOptions options;
  options.argv = {"ssh",
                  "-NT",
                  "-oControlMaster=yes",
                  "-oControlPersist=no",
                  "-oControlPath=" + socket_path,
                  "-oClearAllForwardings=yes",
                  "-oIgnoreUnknown=ForkAfterAuthentication",
                  "-oForkAfterAuthentication=no",
                  target.password.empty() ? "-oBatchMode=yes" : "-oBatchMode=no"};
  for (const Words& more : {target.flags, Preferences(target), Words{"--", target.host}}) {
    options.argv.insert(options.argv.end(), more.begin(), more.end());
  }
  options.env = {{"SSH_ASKPASS_REQUIRE", "never"}};
  if (!target.password.empty()) options.env = AskpassEnvironment(target.password);
  return options;
}

// A socket's path is at most 107 bytes, to which ssh adds, and ssh expands some characters.
std::string SocketParent() {
  const std::string folder = AbsolutePath(SystemTempDir());
  return folder.size() <= 60 && ShellWord(folder) == folder ? folder : "/tmp";
}

Error LoginError(const SshTarget& target, const std::string& messages) {
  const std::string message = fmt::format("ssh to {} failed: {}", target.host, messages);
  const std::string command = target.CommandToTry("true");
  if (Contains(messages, "HOST IDENTIFICATION HAS CHANGED")) {
    return {ErrorKind::kCheck, message,
            "find out why the host's key changed before you replace it; then try: " + command};
  }
  if (Contains(messages, "Host key verification failed")) {
    return {ErrorKind::kCheck, message, "check and accept the host's key, by running: " + command};
  }
  if (Contains(messages, "Permission denied") || Contains(messages, "authentication failures")) {
    return {ErrorKind::kCheck, message,
            "check --ssh-user, and --ssh-identity or the SSH password; try: " + command};
  }
  const bool lasting =
      Contains(messages, "Unable to negotiate") || Contains(messages, "Name or service not known");
  return {lasting ? ErrorKind::kCheck : ErrorKind::kTemporary, message,
          "check --ssh-port, or give the node's address with --ssh-host; try: " + command};
}

bool Accepts(const std::string& socket_path) {
  const File client(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "a socket");
  sockaddr_un address{.sun_family = AF_UNIX};
  socket_path.copy(address.sun_path, sizeof address.sun_path - 1);
  return connect(client.fd(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0;
}

}  // namespace

std::string SshTarget::CommandToTry(const std::string& remote_command) const {
  std::string command = "ssh";
  for (const std::string& flag : flags) command += " " + ShellWord(flag);
  return fmt::format("{} {} {}", command, ShellWord(host), remote_command);
}

Connection::Connection(const SshTarget& target)
    : folder_(std::make_unique<TempDir>(SocketParent(), "partload-ssh-")),
      socket_path_(folder_->path() + "/s"),
      messages_(memfd_create("ssh", MFD_CLOEXEC), "ssh's messages") {
  if (messages_.fd() < 0) throw SystemError("cannot make a file in memory");
  SpawnOptions options = MasterOptions(target, socket_path_);
  options.stderr_fd = messages_.fd();
  Start(options);
  AwaitLogin(target);
  HideSocket();
}

Connection::Connection(std::string socket_path) : socket_path_(std::move(socket_path)) {}

Connection::~Connection() {
  if (master_) Close();
}

// The kernel kills a child when the thread that started it ends. So ssh gets a thread of its own,
// which lasts exactly as long as this object or this process.
void Connection::Start(const SpawnOptions& options) {
  std::packaged_task<std::unique_ptr<Process>()> spawn(
      [&] { return std::make_unique<Process>(options); });
  std::future<std::unique_ptr<Process>> spawned = spawn.get_future();
  keeper_ = std::jthread([spawn = std::move(spawn), closed = closed_.get_future()]() mutable {
    spawn();
    closed.wait();
  });
  master_ = spawned.get();
}

// ssh makes the socket once it has logged in.
void Connection::AwaitLogin(const SshTarget& target) {
  const SteadyClock::time_point start = SteadyClock::now();
  while (!PathExists(socket_path_)) {
    if (master_->Wait(Duration(3))) throw LoginError(target, Messages());
    if (Since(start) > target.timeout + std::chrono::seconds(2)) {
      throw LoginError(target, "no login within " + FormatDuration(target.timeout));
    }
  }
}

// Reaches the socket through a descriptor from now on, so that even kill -9 leaves no file behind.
void Connection::HideSocket() {
  socket_ = File::Open(socket_path_, O_PATH);
  const std::string path = fmt::format("/proc/{}/fd/{}", getpid(), socket_.fd());
  if (!Accepts(path)) return;
  socket_path_ = path;
  folder_.reset();
}

bool Connection::alive() {
  const std::lock_guard lock(mutex_);
  return master_ ? !master_->Wait(Duration(0)) : !given_up_ && Accepts(socket_path_);
}

void Connection::Close() {
  const std::lock_guard lock(mutex_);
  if (!master_) {
    // Its owner would otherwise wait as long as we have to find out that it is dead.
    Words argv = Client();
    argv.insert(argv.end(), {"-Oexit", "node"});
    if (!std::exchange(given_up_, true))
      Process({.argv = argv, .stderr_fd = File::Open("/dev/null", O_WRONLY).fd()})
          .Wait(std::chrono::seconds(5));
    return;
  }
  master_->Signal(SIGKILL);
  master_->Wait(std::chrono::seconds(5));
}

std::string Connection::Messages() const {
  if (!master_) return "";
  std::string text(std::min<uint64_t>(messages_.Size(), 4 * kKiB), '\0');
  messages_.ReadAt(messages_.Size() - text.size(), text.data(), text.size());
  Words lines;
  for (const std::string& line : Split(text, '\n')) {
    if (!Trim(line).empty() && !line.starts_with("@@")) lines.emplace_back(Trim(line));
  }
  return Join(lines, "\n");
}

std::vector<std::string> Connection::Client() const {
  // Without a master, ssh would make a connection of its own. The ProxyCommand stops that.
  return {"ssh", "-F/dev/null", "-T", "-oProxyCommand=false", "-oControlPath=" + socket_path_};
}

}  // namespace partload::store
