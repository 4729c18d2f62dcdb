// The parts that a server has.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cluster/client.h"
#include "model/placement.h"

namespace partload::cluster {

struct ServerPart {
  std::string partition_id;
  int64_t min_block = 0;
  int64_t max_block = 0;
  uint64_t rows = 0;
  bool active = false;
  std::string path;
  uint64_t bytes = 0;
  std::string uuid;  // Empty if it has none.

  // After an ATTACH whose outcome Keeper did not tell, the server lists a part without its files.
  bool lacks_files() const { return path.find("/detached/") != std::string::npos; }
};

// In these partitions. Parts that a merge has replaced are listed for some minutes more.
std::vector<ServerPart> ListParts(Client& client, const std::string& database,
                                  const std::string& table,
                                  const std::set<std::string>& partitions);

// The rows of the active parts, by partition id.
std::map<std::string, uint64_t> ActiveRows(const std::vector<ServerPart>& parts);

// A SELECT of each partition's id, and its rows as `total`. A Distributed table has the one
// partition "all".
std::string RowsByPartitionQuery(const Replica& replica, const Table& table);

// Whether the replica lists a directory of this name in the table's detached/, or nothing if it
// will not say.
std::optional<bool> ListsDetached(const Servers& servers, const Replica& replica,
                                  const std::string& table, const std::string& name);

// How far one replica of a Replicated table agrees with Keeper.
struct ReplicaState {
  int64_t log_index = 0;     // Of the newest entry in the table's replication log.
  bool checking = false;     // It has parts that it has yet to compare with Keeper's.
  bool lacks_parts = false;  // It has yet to fetch some inserted parts, or has given some up.
};

// Throws kTemporary if the replica is read-only or cannot reach Keeper.
ReplicaState ReadReplicaState(Client& client, const std::string& database,
                              const std::string& table);

}  // namespace partload::cluster
