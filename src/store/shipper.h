// The ship stage: copies built parts into replicas' detached/ folders.
#pragma once

#include <string>
#include <vector>

#include "base/retry.h"
#include "model/manifest.h"
#include "model/plan.h"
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

  // Puts each part in the detached/ of each of its shard's destinations, verifies the contents
  // there, gives it that folder's owner, and syncs it. Returns an entry for each copy, in the
  // parts' order. Consumes the parts' local directories.
  //
  // Retries cut connections and damaged copies. Throws kTemporary when the retries run out, or
  // when a copy would take a server's disk below its floor. After a failure, directories whose
  // names start with the parts' names may remain.
  std::vector<StagedPart> Ship(const std::vector<NamedPart>& parts);

 private:
  const Plan& plan_;
  Nodes& nodes_;
  const uint64_t bytes_per_second_;
  const Notify notify_;
};

}  // namespace partload::store
