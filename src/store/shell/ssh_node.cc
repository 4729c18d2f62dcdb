#include "store/shell/ssh_node.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/quote.h"
#include "base/text.h"
#include "store/shell/helper.h"

namespace partload::store {
namespace {

constexpr int kMostExitStatus = 128;  // Above it are signals, and ssh's own failure.

// sudo cannot be applied to sshd's own SFTP subsystem. Leaves the server's path in $server.
constexpr std::string_view kFindSftpServer =
    "for server in /usr/lib/openssh /usr/libexec/openssh /usr/lib/ssh /usr/libexec/ssh "
    "/usr/libexec; do server=$server/sftp-server; [ -x $server ] && break; done";

template <typename Semaphore>
auto Acquire(Semaphore& semaphore) {
  semaphore.acquire();
  const auto release = [](Semaphore* held) { held->release(); };
  return std::unique_ptr<Semaphore, decltype(release)>(&semaphore, release);
}

std::string ShellLine(std::vector<std::string> words, const std::vector<std::string>& more) {
  words.insert(words.end(), more.begin(), more.end());
  for (std::string& word : words) word = ShellWord(word);
  return Join(words, " ");
}

}  // namespace

SshNode::SshNode(SshTarget target, const ShipOptions& options)
    : target_(std::move(target)), options_(options) {}

std::string SshNode::HostPath(const std::string& server_path) const {
  return MapPath(options_.path_map, server_path);
}

std::shared_ptr<Connection> SshNode::Connect() {
  const std::lock_guard lock(mutex_);
  if (!connection_ || !connection_->alive()) connection_ = std::make_shared<Connection>(target_);
  return connection_;
}

std::optional<std::string> SshNode::OpenSocket() {
  const std::lock_guard lock(mutex_);
  return connection_ ? std::optional(connection_->socket_path()) : std::nullopt;
}

void SshNode::Borrow(const std::string& socket_path) {
  const std::lock_guard lock(mutex_);
  connection_ = std::make_shared<Connection>(socket_path);
}

std::string SshNode::Shell(const std::string& script) const {
  return fmt::format("{}sh -c {}", options_.ssh_sudo ? "sudo -n " : "", ShellWord(script));
}

Error SshNode::Cut(Connection& connection, const std::string& messages) const {
  connection.Close();
  const std::string reason(Trim(connection.Messages() + "\n" + messages));
  return {ErrorKind::kTemporary,
          fmt::format("the SSH connection to {} was cut{}", name(),
                      reason.empty() ? "" : ": " + reason),
          "run the same command again; to test the connection: " + target_.CommandToTry("true")};
}

std::unique_ptr<RemoteShell> SshNode::TakeShell(const std::shared_ptr<Connection>& connection) {
  std::unique_lock lock(mutex_);
  std::unique_ptr<RemoteShell> session = std::move(idle_);
  const bool same_connection = std::exchange(idle_connection_, nullptr) == connection;
  lock.unlock();
  if (session && same_connection && session->IsReady()) return session;
  return std::make_unique<RemoteShell>([&](const std::string& script) {
    std::vector<std::string> argv = connection->Client();
    argv.insert(argv.end(), {"node", Shell(script)});
    return argv;
  });
}

RunResult SshNode::Exchange(const Call& call) {
  const std::shared_ptr<Connection> connection = Connect();
  const auto permit = Acquire(sessions_);
  std::unique_ptr<RemoteShell> session = TakeShell(connection);
  const Duration silence = target_.timeout + call.extra_silence;
  std::optional<RemoteShell::Reply> reply = session->Run(call, silence);
  if (!reply) throw Cut(*connection, "it was silent for " + FormatDuration(silence));
  RunResult& result = reply->result;
  if (reply->ended) {
    const std::lock_guard lock(mutex_);
    if (session->IsReady()) {
      idle_ = std::move(session);
      idle_connection_ = connection;
    }
    return std::move(result);
  }
  if (reply->begun || result.status > kMostExitStatus) throw Cut(*connection, result.err);
  throw Error(ErrorKind::kCheck,
              fmt::format("cannot run {}sh on {}: {}", options_.ssh_sudo ? "sudo -n " : "", name(),
                          Trim(result.out + result.err)),
              fmt::format("the SSH user needs {}; try: {}",
                          options_.ssh_sudo
                              ? "sudo without a password"
                              : "a POSIX login shell, and the dd of GNU coreutils or of BusyBox",
                          target_.CommandToTry(Shell("true"))));
}

RunResult SshNode::RunTool(Connection& connection, const SpawnOptions& tool) {
  const auto permit = Acquire(sessions_);
  std::optional<RunResult> result =
      PumpedProgram(tool).Run({.silence = target_.timeout, .copies_files = true});
  if (!result) throw Cut(connection, "it was silent for " + FormatDuration(target_.timeout));
  if (result->status != 0 && !connection.alive()) throw Cut(connection, result->err);
  return std::move(*result);
}

std::string SshNode::ScpServerTest() const {
  return options_.ssh_sudo ? fmt::format("{{ {}; }}", kFindSftpServer) : "true";
}

RunResult SshNode::Scp(const std::string& from, const std::string& into, uint64_t rate) {
  const std::shared_ptr<Connection> connection = Connect();
  const std::vector<std::string> client = connection->Client();
  const std::string sftp =
      options_.ssh_sudo
          ? ShellLine(client, {"node", Shell(fmt::format("{}; exec $server", kFindSftpServer))})
          : ShellLine(client, {"-s", "node", "sftp"});
  const std::string legacy =
      ShellLine(client, {"node", Shell("exec scp -r -t " + ShellWord(into))});
  SpawnOptions options = {.argv = {"scp", "-r", "-S", OwnExecutable()},
                          .env = ScpEnvironment(sftp, legacy)};
  if (rate > 0) options.argv.push_back(fmt::format("-l{}", std::max<uint64_t>(1, rate * 8 / 1024)));
  options.argv.insert(options.argv.end(), {AbsolutePath(from), "node:" + into});
  return RunTool(*connection, options);
}

RunResult SshNode::Rsync(const std::string& from, const std::string& into, uint64_t rate) {
  const std::shared_ptr<Connection> connection = Connect();
  // Releases of rsync differ in how they quote a remote path, so none is given one.
  const std::string server = fmt::format("cd {} && exec rsync \"$@\"", ShellWord(into));
  SpawnOptions options = {.argv = {"rsync", "--recursive", "--copy-links", "--whole-file",
                                   "--inplace", "--rsh=" + Join(connection->Client(), " "),
                                   "--rsync-path=" + Shell(server) + " sh"}};
  if (rate > 0)
    options.argv.push_back(fmt::format("--bwlimit={}", std::max<uint64_t>(1, rate / kKiB)));
  options.argv.insert(options.argv.end(), {AbsolutePath(from), "node:."});
  return RunTool(*connection, options);
}

}  // namespace partload::store
