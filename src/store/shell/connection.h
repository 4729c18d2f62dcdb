// One OpenSSH connection, which later ssh, scp and rsync processes share.
#pragma once

#include <future>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/file.h"
#include "base/process.h"

namespace partload::store {

struct SshTarget {
  std::string host;                // Or an alias.
  std::vector<std::string> flags;  // Only what the user gave.
  std::string password;
  Duration timeout;

  // A command line for the user, which logs in as we do.
  std::string CommandToTry(const std::string& remote_command) const;
};

// Ends with this object, or with this process. Any thread may call it.
class Connection {
 public:
  // Logs in, without ever prompting. Throws kCheck if that is refused, else kTemporary.
  explicit Connection(const SshTarget& target);
  // Uses another process's connection, by its socket_path(). Only Close() ends that one.
  explicit Connection(std::string socket_path);
  ~Connection();

  const std::string& socket_path() const { return socket_path_; }
  bool alive();
  void Close();
  // What the connection's own ssh has printed.
  std::string Messages() const;

  // ssh and its flags. After a host and a command, it runs the command over this connection, and
  // fails if the connection has gone. The host is ignored.
  std::vector<std::string> Client() const;

 private:
  void Start(const SpawnOptions& options);
  void AwaitLogin(const SshTarget& target);
  void HideSocket();

  std::unique_ptr<TempDir> folder_;
  std::string socket_path_;
  File socket_;
  File messages_;
  std::mutex mutex_;
  std::unique_ptr<Process> master_;  // Null if it is another process's.
  bool given_up_ = false;
  std::jthread keeper_;
  std::promise<void> closed_;  // After keeper_: its destruction ends that thread.
};

}  // namespace partload::store
