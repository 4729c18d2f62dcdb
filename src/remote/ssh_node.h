#pragma once

#include <memory>
#include <mutex>
#include <semaphore>
#include <string>

#include "base/error.h"
#include "remote/connection.h"
#include "remote/node.h"
#include "remote/pump.h"

namespace partload::remote {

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

 private:
  std::shared_ptr<Connection> Connect();
  RunResult RunOver(Connection& connection, const PumpOptions& options);
  // The remote command that runs `script`.
  std::string Shell(const std::string& script) const;
  Error Cut(Connection& connection, const std::string& messages) const;

  const SshTarget target_;
  const ShipOptions& options_;
  // sshd allows a connection ten sessions, unless told otherwise.
  std::counting_semaphore<8> sessions_{8};
  std::mutex mutex_;
  std::shared_ptr<Connection> connection_;
};

}  // namespace partload::remote
