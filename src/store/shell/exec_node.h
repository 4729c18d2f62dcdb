#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/error.h"
#include "store/shell/node.h"
#include "store/shell/remote_shell.h"

namespace partload::store {

// A node that is reached through the command of --exec, such as `kubectl exec -i {host} --`.
class ExecNode final : public Node {
 public:
  // `options` outlive it. Throws kUsage if the command cannot be split into words.
  ExecNode(std::string host, const ShipOptions& options, Duration timeout);

  RunResult Exchange(const Call& call) override;
  bool local() const override { return false; }
  std::string name() const override { return host_; }
  std::string HostPath(const std::string& server_path) const override;

 private:
  std::unique_ptr<RemoteShell> TakeShell();
  Error Failure(ErrorKind kind, const std::string& what, const std::string& advice) const;

  const std::string host_;
  const ShipOptions& options_;
  const Duration timeout_;
  std::vector<std::string> words_;  // All that comes before `sh -c SCRIPT`.
  std::mutex mutex_;
  std::unique_ptr<RemoteShell> idle_;
  SteadyClock::time_point idle_since_;
};

}  // namespace partload::store
