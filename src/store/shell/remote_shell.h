// A shell on a node, which runs one call after another.
//
// A session for each call would cost a login shell and several round trips, and OpenSSH takes a
// fifth of a second to grow a new session's buffers for a stream.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "store/shell/connection.h"
#include "store/shell/pump.h"

namespace partload::store {

// For one thread at a time. It ends with this object, or with this process.
class RemoteShell {
 public:
  struct Reply {
    RunResult result;    // The script's if it `ended`, and else ssh's.
    bool begun = false;  // Whether the node has run our shell at all.
    bool ended = false;
  };

  // `shell` makes the remote command that runs a script.
  RemoteShell(std::shared_ptr<Connection> connection,
              const std::function<std::string(const std::string&)>& shell);

  // Returns nothing if no byte moved for `silence`.
  std::optional<Reply> Run(const Call& call, Duration silence);

  // Whether it can take another call over that connection. A failure ends it, as does a drain.
  bool IsReady(const Connection& connection);

 private:
  const std::shared_ptr<Connection> connection_;
  const std::string end_mark_;
  PumpedProgram ssh_;
  bool begun_ = false;
  bool ready_ = false;
};

}  // namespace partload::store
