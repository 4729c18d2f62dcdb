#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <semaphore>
#include <string>

#include "base/error.h"
#include "store/shell/connection.h"
#include "store/shell/node.h"
#include "store/shell/remote_shell.h"

namespace partload::store {

// A node that is reached through the system's OpenSSH.
class SshNode final : public Node {
 public:
  SshNode(SshTarget target, const ShipOptions& options);

  RunResult Exchange(const Call& call) override;
  bool local() const override { return false; }
  std::string name() const override { return target_.host; }
  std::string HostPath(const std::string& server_path) const override;

  // Each copies the directory `from`, following links, into the node's directory `into`, and
  // returns the tool's status and messages. They throw as Run() does. A rate of 0 is no limit.
  RunResult Scp(const std::string& from, const std::string& into, uint64_t bytes_per_second);
  RunResult Rsync(const std::string& from, const std::string& into, uint64_t bytes_per_second);

  // A shell command that succeeds on a node that has what Scp() needs.
  std::string ScpServerTest() const;

  // The socket of its connection, if one is open; and the way for another process to use that,
  // until it is cut.
  std::optional<std::string> OpenSocket();
  void Borrow(const std::string& socket_path);

 private:
  std::shared_ptr<Connection> Connect();
  std::unique_ptr<RemoteShell> TakeShell(const std::shared_ptr<Connection>& connection);
  RunResult RunTool(Connection& connection, const SpawnOptions& tool);
  // The remote command that runs `script`.
  std::string Shell(const std::string& script) const;
  Error Cut(Connection& connection, const std::string& messages) const;

  const SshTarget target_;
  const ShipOptions& options_;
  // sshd allows a connection ten sessions, unless told otherwise. Beside these, one may stand idle
  // here, and one in a process that shares the connection.
  std::counting_semaphore<6> sessions_{6};
  std::mutex mutex_;
  std::shared_ptr<Connection> connection_;
  std::shared_ptr<Connection> idle_connection_;  // The one that `idle_` runs over.
  std::unique_ptr<RemoteShell> idle_;
};

}  // namespace partload::store
