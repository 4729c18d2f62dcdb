#include "store/shell/exec_node.h"

#include <fmt/core.h>

#include "base/quote.h"
#include "base/text.h"

namespace partload::store {
namespace {

constexpr std::string_view kHostMark = "{host}";
// A proxy in front of a cluster's API may drop a quiet stream without a word.
constexpr std::chrono::seconds kLongestIdle{30};

}  // namespace

ExecNode::ExecNode(std::string host, const ShipOptions& options, Duration timeout)
    : host_(std::move(host)),
      options_(options),
      timeout_(timeout),
      words_(SplitShellWords(options.exec)) {
  if (host_.starts_with('-')) {
    throw Error(ErrorKind::kCheck, fmt::format("--exec would take the node {} for a flag", host_),
                "give it another name with --ssh-host");
  }
  for (std::string& word : words_) {
    for (size_t at = 0; (at = word.find(kHostMark, at)) != std::string::npos; at += host_.size())
      word.replace(at, kHostMark.size(), host_);
  }
  if (options.ssh_sudo) words_.insert(words_.end(), {"sudo", "-n"});
}

std::string ExecNode::HostPath(const std::string& server_path) const {
  return MapPath(options_.path_map, server_path);
}

Error ExecNode::Failure(ErrorKind kind, const std::string& what, const std::string& advice) const {
  std::string command;
  for (const std::string& word : words_) command += ShellWord(word) + " ";
  return {kind, fmt::format("--exec to {} {}", host_, what),
          fmt::format("{}; this must print ok: echo ok | {}sh -c cat", advice, command)};
}

std::unique_ptr<RemoteShell> ExecNode::TakeShell() {
  std::unique_lock lock(mutex_);
  std::unique_ptr<RemoteShell> shell = std::move(idle_);
  const bool fresh = Since(idle_since_) < kLongestIdle;
  lock.unlock();
  if (shell && fresh && shell->IsReady()) return shell;
  if (!FindProgram(words_.at(0)))
    throw Error(ErrorKind::kCheck, "--exec: this machine lacks " + words_[0], "install it");
  return std::make_unique<RemoteShell>([&](const std::string& script) {
    std::vector<std::string> argv = words_;
    argv.insert(argv.end(), {"sh", "-c", script});
    return argv;
  });
}

RunResult ExecNode::Exchange(const Call& call) {
  std::unique_ptr<RemoteShell> shell = TakeShell();
  const Duration silence = timeout_ + call.extra_silence;
  std::optional<RemoteShell::Reply> reply = shell->Run(call, silence);
  if (!reply) {
    throw Failure(ErrorKind::kTemporary, "was silent for " + FormatDuration(silence),
                  "the command must ask no question, and use no terminal (-t)");
  }
  RunResult& result = reply->result;
  if (reply->ended) {
    const std::lock_guard lock(mutex_);
    if (shell->IsReady()) {
      idle_ = std::move(shell);
      idle_since_ = SteadyClock::now();
    }
    return std::move(result);
  }
  const std::string said(Trim(reply->begun ? result.err : result.out + result.err));
  const std::string reason = said.empty() ? fmt::format("exit status {}", result.status) : said;
  if (reply->begun)
    throw Failure(ErrorKind::kTemporary, "was cut: " + reason, "run the same command again");
  if (result.status == 0) {
    throw Failure(ErrorKind::kCheck, "ended without reading its input",
                  "the command must pass its standard input on, as with -i");
  }
  // The status is the same for a container that never was and for one that is restarting.
  throw Failure(ErrorKind::kTemporary, "failed: " + reason,
                "the node needs sh, and the dd of GNU coreutils or of BusyBox; if the command "
                "knows it by another name, give that with --ssh-host");
}

}  // namespace partload::store
