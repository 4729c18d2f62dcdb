// What one server says about itself and one of its tables.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cluster/client.h"
#include "model/placement.h"

namespace partload::cluster {

struct Description {
  Table table;
  Replica replica;  // Without host, native_port and local.
  std::string keeper_path;
  std::vector<std::string> shared_ids;  // Like Replica::table_id, but shared by its replicas.
  std::string storage_policy;
  std::vector<Volume> volumes;
};

// An empty `database` means the user's current one. Throws kCheck, with a suggestion, if there is
// no such table.
Description Describe(Client& client, std::string database, const std::string& name);

// The table's id on each server that `endpoint` led to in a number of new connections. There are
// several behind a load balancer.
std::set<std::string> TableIdsBehind(const Servers& servers, const std::string& endpoint,
                                     const Table& table);

// Why this replica of a Replicated table cannot commit now, or "".
std::string KeeperProblem(Client& client, const std::string& database, const std::string& name);

// The value of `sql`, or nothing if the server lacks what it asks for or won't show it.
std::optional<std::string> TrySelectValue(Client& client, const std::string& sql);

}  // namespace partload::cluster
