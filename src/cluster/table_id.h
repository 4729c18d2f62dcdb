// The ids by which a table is recognised in a later run. Journals and ledgers store them.
//
//   uuid:UUID/SERVER         A table on one server. ON CLUSTER gives every shard's table the same
//                            UUID, so the server's own UUID is part of the id.
//   uuid:UUID/at:ENDPOINT    That table on whichever server the endpoint leads to.
//   uuid:UUID/keeper:PATH    That table on any replica of one shard.
//   keeper:BIRTH             A Replicated table, whatever UUIDs its replicas have.
//   path:PLACE[@BIRTH]       A table without a UUID. BIRTH is known once its folder has been seen.
//
// A stored id starts with "local:" or "distributed:" as well.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "model/placement.h"

namespace partload::cluster {

// Ids match unless their places differ, or both births are known and differ.
bool SameTableId(const std::string& a, const std::string& b);

// `id` with `place` for its server, or "" if it has no UUID.
std::string TableIdAt(const std::string& id, const std::string& place);

// Whether two sightings of a replica are of one table, perhaps through a load balancer.
bool SameTable(const Replica& a, const Replica& b);

// Whether a stored id names the table that has `ids` now. Format version 1 stored no ids with an
// endpoint, so the endpoint is looked up in the placement that was stored with the id, if need be.
bool NamesTable(const std::string& stored_id, const std::vector<std::string>& ids,
                const std::function<Placement()>& stored_placement);

}  // namespace partload::cluster
