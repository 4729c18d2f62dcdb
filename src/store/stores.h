// The list of stores, and the choice among them.
#pragma once

#include <string>
#include <vector>

#include "store/part_store.h"

namespace partload::store {

// The values of --copy-method: "auto", and each store's name.
std::vector<std::string> CopyMethods();

// The stores that the copy method stands for, best first. Throws kUsage if there is no such method,
// or if it does not go with the other options.
std::vector<const PartStore*> StoresNamed(const ShipOptions& options);

// The store by which this process gets parts to that replica.
const PartStore& StoreFor(Nodes& nodes, const Replica& replica);

// Whether parts that were staged with one set of options can be committed with the other.
inline bool StageAlike(const ShipOptions& a, const ShipOptions& b) {
  return a.restores() == b.restores() && (!a.restores() || a.restore.via == b.restore.via);
}

// Has `nodes` prove, when it first needs a replica of the plan's table, whether that is local. It
// proves nothing if the copy method rules that out. `notify` may be empty.
void ProveLocalOnDemand(Nodes& nodes, const Plan& plan, ServerSees server_sees, Notify notify);

}  // namespace partload::store
