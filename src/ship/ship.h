// The ship stage: copies built parts into replicas' detached/ folders.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/retry.h"
#include "plan/check.h"
#include "plan/manifest.h"
#include "plan/plan.h"
#include "remote/node.h"

namespace partload::ship {

struct Parcel {
  BuiltPart part;
  std::string name;  // Its staged name.
};

// One thread at a time may call it. The plan and the nodes outlive it.
class Shipper {
 public:
  Shipper(const Plan& plan, remote::Nodes& nodes, uint64_t bytes_per_second, Notify notify);
  ~Shipper();

  // Puts each parcel in the detached/ of each of its shard's destinations, verifies the contents
  // there, gives it that folder's owner, and syncs it. Returns an entry for each copy, in the
  // parcels' order. Consumes the parts' local directories.
  //
  // Retries cut connections and damaged copies. Throws kTemporary when the retries run out, or
  // when a copy would take a server's disk below its floor. After a failure, directories whose
  // names start with the parcels' names may remain.
  std::vector<StagedPart> Ship(const std::vector<Parcel>& parcels);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Sets each replica's data_path as the server would choose for an INSERT: on the first volume that
// takes such parts and has room for its share of `expected_bytes`, the disk with the most room. A
// replica keeps the disk that it has in `earlier`, unless only another has room.
void ChooseDisks(Plan& plan, uint64_t expected_bytes, const Plan* earlier);

// Settles how each replica without a `problem` is reached, by setting Replica::local, and checks
// the destinations: login, tools, write access, and room for `expected_bytes` spread by weight.
// Leaves nothing behind. `server_sees` says whether that server lists a directory of this name
// in the table's detached/, or nothing if it cannot tell. It proves that a path here is the
// server's own folder and not a namesake.
using ServerSees = std::function<std::optional<bool>(const Replica&, const std::string& name)>;
std::vector<Check> CheckDestinations(Plan& plan, remote::Nodes& nodes, uint64_t expected_bytes,
                                     const ServerSees& server_sees);

// "tar", "scp" or "rsync": how parts reach a replica that is not local.
std::string SshCopyMethod(const ShipOptions& options);

}  // namespace partload::ship
