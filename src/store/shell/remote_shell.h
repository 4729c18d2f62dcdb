// A shell on a node, which runs one call after another.
//
// A session for each call would cost a login shell and several round trips, and OpenSSH takes a
// fifth of a second to grow a new session's buffers for a stream.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "store/shell/pump.h"

namespace partload::store {

// For one thread at a time. It ends with this object, or with this process.
class RemoteShell {
 public:
  struct Reply {
    RunResult result;    // The script's if it `ended`, and else the client's.
    bool begun = false;  // Whether the node has run our shell at all.
    bool ended = false;
  };

  // Makes the command, on this machine, that runs a script on the node.
  using Client = std::function<std::vector<std::string>(const std::string& script)>;

  explicit RemoteShell(const Client& client);

  // Returns nothing if no byte moved for `silence`.
  std::optional<Reply> Run(const Call& call, Duration silence);

  // Whether it can take another call. A failure ends it, as does a drain.
  bool IsReady() { return ready_ && client_.running(); }

 private:
  const std::string end_mark_;
  PumpedProgram client_;
  bool begun_ = false;
  bool ready_ = false;
};

}  // namespace partload::store
