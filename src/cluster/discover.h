// Finds out what a table name means: its cluster, shards, replicas and definitions.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cluster/client.h"
#include "model/plan.h"

namespace partload::cluster {

struct Discovery {
  Layout layout;
  std::vector<Shard> shards;  // Without destinations. A replica that is unusable has a `problem`.
  Replica entry;              // The server that answered, and its copy of the target.
  // More ids of the table, by which it is known through any of a shard's replicas.
  std::vector<std::string> shared_ids;
  // The ids of the entry's copy of the target, on whichever server its endpoint leads to.
  std::vector<std::string> entry_ids;
  // Why no one part would suit every replica, or "".
  std::string disagreement;
  // Old servers don't say; then each shard's internal_replication is its default, false.
  bool knows_internal_replication = true;
};

// Asks the first --host entry that answers, then every replica. Changes nothing. `earlier` is the
// entry of an earlier discovery, if there was one.
Discovery Discover(const Servers& servers, const std::string& database, const std::string& table,
                   const Replica* earlier = nullptr);

// To the first --host entry that answers. Throws kTemporary if none does.
Client ConnectToFirstEntry(const Servers& servers);

struct ClusterNode {
  std::string endpoint;
  std::string name;  // HOST:PORT, as system.clusters has them.
  int shard = 1;
  bool replicated = false;  // Its shard has several replicas, which copy rows to each other.
};

// Every server of a cluster that `entry` knows, with `entry` itself last. Throws if one does not
// answer, and kCheck if `entry` is not among them.
std::vector<ClusterNode> FindClusterNodes(const Servers& servers, Client& entry,
                                          const std::string& cluster);

// The same for a Distributed table, as the server at `endpoint` sees it.
Discovery DiscoverAt(const Servers& servers, const std::string& endpoint,
                     const std::string& database, const std::string& table);

// The cluster that a Distributed table names on this server.
std::string ClusterNameOf(Client& client, const Table& distributed);

}  // namespace partload::cluster
