#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/placement.h"
#include "store/shell/node.h"

namespace partload::store {

class SshNode;

// The nodes of one process: one shared connection each, opened on first use, opened again after a
// cut, and closed on destruction or when the process dies. Any thread may call it.
class Nodes {
 public:
  Nodes(ShipOptions options, Patience patience, Secrets secrets);
  ~Nodes();

  const ShipOptions& options() const;
  const Secrets& secrets() const;

  // This machine if IsLocal().
  Node& For(const Replica& replica);
  Node& Here();
  // Through the command of --exec if there is one, and else over SSH.
  Node& Remote(const Replica& replica);
  SshNode& OverSsh(const Replica& replica);

  // Whether this process works on the replica's folder itself. That holds only on this machine, so
  // it is never stored. Unless SetLocal() has told, the test decides; without a test it is false.
  bool IsLocal(const Replica& replica);
  void SetLocal(const Replica& replica, bool local);
  // A test that returns nothing counts as false, and is run again the next time.
  using LocalTest = std::function<std::optional<bool>(const Replica&)>;
  void SetLocalTest(LocalTest test);

  // The replicas known to be local, as words for processes on this machine to Trust(), which spares
  // them the test.
  std::vector<std::string> KnownLocal();
  void Trust(std::span<const std::string> words);

  // The open connections, as words for one other process to Borrow() before its first use of a
  // node, which spares it the logins. The two must not both be busy: sshd limits sessions.
  std::vector<std::string> Lend();
  void Borrow(std::span<const std::string> words);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace partload::store
