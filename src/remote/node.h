// Commands and files on the machine that holds a replica's data.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/process.h"
#include "plan/options.h"
#include "plan/table.h"

namespace partload::remote {

// This machine, or another through the system's OpenSSH. Any thread may call it.
class Node {
 public:
  virtual ~Node() = default;

  // Runs a POSIX shell script there, through sudo if the options say so, and returns its status
  // and output. A cut or silent connection throws kTemporary; the script may have run, or may
  // still. A refused login or host key throws kCheck, with ssh's own message and a command that
  // reproduces it.
  virtual RunResult Run(const std::string& script) = 0;

  // Where a path that the server names is on this node, after --path-map.
  virtual std::string HostPath(const std::string& server_path) const = 0;
};

// The nodes of one process: one shared connection each, opened on first use, opened again after a
// cut, and closed on destruction or when the process dies. Any thread may call it.
class Nodes {
 public:
  Nodes(ShipOptions options, Patience patience, Secrets secrets);
  ~Nodes();

  // This machine if `replica.local`.
  Node& For(const Replica& replica);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace partload::remote
