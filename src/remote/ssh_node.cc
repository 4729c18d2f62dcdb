#include "remote/ssh_node.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/quote.h"
#include "base/text.h"
#include "remote/helper.h"

namespace partload::remote {
namespace {

// A login may print before our script starts, and ssh's own failure looks like an exit status.
constexpr std::string_view kBeginMark = "partload:begin\n";
constexpr std::string_view kEndMark = "partload:end:";
constexpr int kSshFailed = 255;

// sudo cannot be applied to sshd's own SFTP subsystem. Leaves the server's path in $server.
constexpr std::string_view kFindSftpServer =
    "for server in /usr/lib/openssh /usr/libexec/openssh /usr/lib/ssh /usr/libexec/ssh "
    "/usr/libexec; do server=$server/sftp-server; [ -x $server ] && break; done";

// The shell reads a whole group before it runs any of it, so a script that is cut short does
// nothing.
std::string Framed(const Call& call) {
  return fmt::format("{{ export LC_ALL=C; printf '{}'; (\n{}\n){}; printf '{}%s' $? >&2; }}\n",
                     kBeginMark, call.script, call.feed ? "" : " </dev/null", kEndMark);
}

// Passes on what follows the begin mark.
class AfterBeginMark {
 public:
  explicit AfterBeginMark(Drain drain) : drain_(std::move(drain)) {}

  void operator()(std::string_view bytes) {
    if (begun_) return drain_(bytes);
    seen_ += bytes;
    const size_t at = seen_.find(kBeginMark);
    begun_ = at != std::string::npos;
    if (begun_) return drain_(std::string_view(seen_).substr(at + kBeginMark.size()));
    seen_.erase(0, seen_.size() - std::min(seen_.size(), kBeginMark.size()));
  }

 private:
  Drain drain_;
  std::string seen_;
  bool begun_ = false;
};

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

std::string SshNode::Shell(const std::string& script) const {
  return fmt::format("{}sh{}", options_.ssh_sudo ? "sudo -n " : "",
                     script.empty() ? "" : " -c " + ShellWord(script));
}

Error SshNode::Cut(Connection& connection, const std::string& messages) const {
  connection.Close();
  const std::string reason(Trim(connection.Messages() + "\n" + messages));
  return {ErrorKind::kTemporary,
          fmt::format("the SSH connection to {} was cut{}", name(),
                      reason.empty() ? "" : ": " + reason),
          "run the same command again; to test the connection: " + target_.CommandToTry("true")};
}

RunResult SshNode::RunOver(Connection& connection, const PumpOptions& options) {
  sessions_.acquire();
  const auto release = [](auto* sessions) { sessions->release(); };
  const std::unique_ptr<decltype(sessions_), decltype(release)> session(&sessions_, release);
  std::optional<RunResult> result = Pump(options);
  if (!result) throw Cut(connection, "it was silent for " + FormatDuration(options.silence));
  return std::move(*result);
}

RunResult SshNode::Exchange(const Call& call) {
  const std::shared_ptr<Connection> connection = Connect();
  PumpOptions options = {.argv = connection->Client(),
                         .feed = call.feed ? call.feed : FeedOf(Framed(call)),
                         .silence = target_.timeout + call.extra_silence};
  options.argv.insert(options.argv.end(), {"node", Shell(call.feed ? Framed(call) : "")});
  if (call.drain) options.drain = AfterBeginMark(call.drain);
  RunResult result = RunOver(*connection, options);

  const size_t end = result.err.rfind(kEndMark);
  const size_t begin = result.out.find(kBeginMark);
  if (result.status == kSshFailed) throw Cut(*connection, result.err.substr(0, end));
  if (end == std::string::npos || (!call.drain && begin == std::string::npos)) {
    if (begin != std::string::npos || result.status > 128) throw Cut(*connection, result.err);
    throw Error(
        ErrorKind::kCheck,
        fmt::format("cannot run {} on {}: {}", Shell(""), name(), Trim(result.out + result.err)),
        fmt::format("the SSH user needs {}; try: {}",
                    options_.ssh_sudo ? "sudo without a password" : "a POSIX login shell",
                    target_.CommandToTry(Shell("true"))));
  }
  result.status = std::stoi(result.err.substr(end + kEndMark.size()));
  result.err.erase(end);
  if (!call.drain) result.out.erase(0, begin + kBeginMark.size());
  return result;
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
  PumpOptions options = {.argv = {"scp", "-r", "-S", OwnExecutable()},
                         .env = ScpEnvironment(sftp, legacy),
                         .silence = target_.timeout,
                         .copies_files = true};
  if (rate > 0) options.argv.push_back(fmt::format("-l{}", std::max<uint64_t>(1, rate * 8 / 1024)));
  options.argv.insert(options.argv.end(), {AbsolutePath(from), "node:" + into});
  RunResult result = RunOver(*connection, options);
  if (result.status != 0 && !connection->alive()) throw Cut(*connection, result.err);
  return result;
}

RunResult SshNode::Rsync(const std::string& from, const std::string& into, uint64_t rate) {
  const std::shared_ptr<Connection> connection = Connect();
  // Releases of rsync differ in how they quote a remote path, so none is given one.
  const std::string server = fmt::format("cd {} && exec rsync \"$@\"", ShellWord(into));
  PumpOptions options = {
      .argv = {"rsync", "--recursive", "--copy-links", "--whole-file", "--inplace",
               "--rsh=" + Join(connection->Client(), " "), "--rsync-path=" + Shell(server) + " sh"},
      .silence = target_.timeout,
      .copies_files = true};
  if (rate > 0)
    options.argv.push_back(fmt::format("--bwlimit={}", std::max<uint64_t>(1, rate / kKiB)));
  options.argv.insert(options.argv.end(), {AbsolutePath(from), "node:."});
  RunResult result = RunOver(*connection, options);
  if (result.status != 0 && !connection->alive()) throw Cut(*connection, result.err);
  return result;
}

}  // namespace partload::remote
