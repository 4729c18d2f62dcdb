#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "store/shell/node.h"

namespace partload::store {

class SshNode;

// The nodes of one process: one shared connection each, opened on first use, opened again after a
// cut, and closed on destruction or when the process dies. Any thread may call it.
class Nodes {
 public:
  Nodes(ShipOptions options, Patience patience, Secrets secrets);
  ~Nodes();

  // This machine if `replica.local`.
  Node& For(const Replica& replica);
  SshNode& OverSsh(const Replica& replica);

  // The open connections, as words for one other process to Borrow() before its first use of a
  // node, which spares it the logins. The two must not both be busy: sshd limits sessions.
  std::vector<std::string> Lend();
  void Borrow(std::span<const std::string> words);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace partload::store
