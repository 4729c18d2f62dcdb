// A table's shards and replicas, and which of them get the parts.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/table.h"

namespace partload {

// A plain local disk of a table's storage policy, on one server.
struct Disk {
  std::string name;
  std::string data_path;         // The table's folder on it, as the server sees it; ends in '/'.
  uint64_t keep_free_bytes = 0;  // What the server is configured to leave free.
  // The rest is for choosing a disk, and is not stored.
  int64_t volume_priority = 0;  // Lower ones fill first.
  uint64_t max_part_bytes = 0;  // The largest part that its volume takes; 0 for any.
  uint64_t free_bytes = 0;      // Both include keep_free_bytes.
  uint64_t total_bytes = 0;
};

// One server's copy of the local table.
struct Replica {
  std::string host;      // As system.clusters names it; also where SSH connects.
  int native_port = 0;   // Tells apart servers that share a host.
  std::string endpoint;  // HOST:PORT of its HTTP interface.
  std::string database;  // Of the local table, which may differ between shards.
  std::string problem;   // Why it cannot take parts now; then the fields below may be empty.
  std::string version;
  std::string time_zone;
  std::string table_id;     // Changes when the table is dropped and created again.
  std::vector<Disk> disks;  // In the policy's order. A plan of an early release has none.
  std::string data_path;    // That of the disk which gets the parts. Empty if no disk can.
  int64_t metadata_version = 0;
  Settings merge_tree_settings;  // All of system.merge_tree_settings, without the table's own.
  bool balanced = false;  // The endpoint leads to several servers, as a load balancer's does.
};

struct Shard {
  int number = 1;  // From 1, in the cluster's order.
  uint64_t weight = 1;
  bool internal_replication = false;
  std::vector<Replica> replicas;
  // The replicas that get the parts, as indexes: one, or all of them where INSERT writes to all.
  std::vector<int> destinations;
};

// Where staged rows go. It can change while a job runs, as when a replica goes down.
struct Placement {
  std::vector<Shard> shards;
  // Where the insert method keeps staged blocks until the commit. With the parts method, only a
  // rehearsal has one, and its parts go there and not to the replicas.
  std::string spool_dir;

  const Shard& shard(int number) const { return shards.at(number - 1); }
  std::vector<const Replica*> destinations() const;
};

// A replica that did not answer adds nothing.
ShardTraits TraitsOf(const std::vector<Shard>& shards);

}  // namespace partload
