// The ship stage: copies built parts into replicas' detached/ folders.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/retry.h"
#include "plan/manifest.h"
#include "plan/plan.h"
#include "store/shell/nodes.h"

namespace partload::store {

struct NamedPart {
  BuiltPart part;
  std::string name;  // Its staged name.
};

// One thread at a time may call it. The plan and the nodes outlive it.
class Shipper {
 public:
  Shipper(const Plan& plan, Nodes& nodes, uint64_t bytes_per_second, Notify notify);
  ~Shipper();

  // Puts each part in the detached/ of each of its shard's destinations, verifies the contents
  // there, gives it that folder's owner, and syncs it. Returns an entry for each copy, in the
  // parts' order. Consumes the parts' local directories.
  //
  // Retries cut connections and damaged copies. Throws kTemporary when the retries run out, or
  // when a copy would take a server's disk below its floor. After a failure, directories whose
  // names start with the parts' names may remain.
  std::vector<StagedPart> Ship(const std::vector<NamedPart>& parts);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// "tar", "scp" or "rsync": how parts reach a replica that is not local.
std::string SshCopyMethod(const ShipOptions& options);

}  // namespace partload::store
