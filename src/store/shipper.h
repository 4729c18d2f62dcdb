// The ship stage: copies built parts into replicas' detached/ folders.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "base/retry.h"
#include "model/manifest.h"
#include "model/plan.h"
#include "store/shell/nodes.h"
#include "store/uplink/uplink.h"

namespace partload::store {

struct NamedPart {
  BuiltPart part;
  std::string name;  // Its staged name.
};

// What the shippers of one attempt at a batch share.
struct ShipContext {
  Nodes& nodes;
  uint64_t bytes_per_second = 0;
  Notify notify;
  UplinkOptions uplink;
};

// One thread at a time may ship. The plan and the nodes outlive it.
class Shipper {
 public:
  Shipper(const Plan& plan, const ShipContext& context);

  // See Uplink::Open(). It is null too unless each destination's store takes an uplink. A part that
  // is written to it must still be shipped. Any thread may call it.
  std::unique_ptr<FolderWriter> SendAsWritten(int shard, size_t files, uint64_t bytes);

  // Puts each part in the detached/ of each of its shard's destinations, verifies the contents
  // there, gives it that folder's owner, and syncs it. Returns an entry for each copy, in the
  // parts' order. Consumes the parts' local directories.
  //
  // Retries cut connections and damaged copies. Throws kTemporary when the retries run out, or
  // when a copy would take a server's disk below its floor. After a failure, directories whose
  // names start with the parts' names may remain.
  std::vector<StagedPart> Ship(const std::vector<NamedPart>& parts);

 private:
  struct Copy {
    const Shard* shard;
    int replica;
  };

  // Calls `step` for each destination of these shards, side by side.
  void ForEachCopy(const std::set<int>& shards, const std::function<void(Copy)>& step);
  Shipment ShipmentTo(Copy copy, const std::vector<Item>& items) const;
  void Send(std::vector<FilePiece> pieces);

  const Plan& plan_;
  Nodes& nodes_;
  const uint64_t bytes_per_second_;
  const Notify notify_;
  // The uplink and Ship() take turns, so that they share each node's shell and the rate.
  std::mutex turn_;
  std::map<std::pair<int, int>, Receiver> receivers_;  // By shard and replica.
  Uplink uplink_;
};

}  // namespace partload::store
