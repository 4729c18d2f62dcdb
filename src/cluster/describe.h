// What one server says about itself and one of its tables.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cluster/client.h"
#include "plan/table.h"

namespace partload::cluster {

struct Description {
  Table table;
  Replica replica;  // Without host, native_port and local.
  std::string keeper_path;
  std::string keeper_id;  // Like Replica::table_id, but shared by the replicas; may be unknown.
  std::string storage_policy;
  std::vector<Volume> volumes;
};

// An empty `database` means the user's current one. Throws kCheck, with a suggestion, if there is
// no such table.
Description Describe(Client& client, std::string database, const std::string& name);

// Why this replica of a Replicated table cannot commit now, or "".
std::string KeeperProblem(Client& client, const std::string& database, const std::string& name);

// The value of `sql`, or nothing if the server lacks what it asks for or won't show it.
std::optional<std::string> TrySelectValue(Client& client, const std::string& sql);

}  // namespace partload::cluster
