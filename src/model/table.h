// A table and the cluster that holds it, as the servers describe them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace partload {

using Settings = std::map<std::string, std::string>;

struct ColumnDef {
  std::string name;  // Nested columns are flattened, as in system.columns.
  std::string type;
  std::string default_kind;  // "", "DEFAULT", "MATERIALIZED", "ALIAS" or "EPHEMERAL".
  std::string default_expression;

  // Whether an INSERT may name it.
  bool insertable() const { return default_kind != "MATERIALIZED" && default_kind != "ALIAS"; }
  bool operator==(const ColumnDef&) const = default;
};

struct Table {
  std::string database;
  std::string name;
  std::string engine;        // Such as "ReplicatedReplacingMergeTree".
  std::string create_query;  // As SHOW CREATE TABLE gives it.
  std::vector<ColumnDef> columns;
  std::string partition_key;
  std::string sorting_key;
  std::vector<std::string> views;  // Materialized views that an INSERT feeds, as db.name.

  bool HasColumn(const std::string& column) const {
    return std::ranges::count(columns, column, &ColumnDef::name) > 0;
  }
  bool replicated() const { return engine.starts_with("Replicated"); }
  bool shared() const { return engine.starts_with("Shared"); }  // As on ClickHouse Cloud.
  bool distributed() const { return engine == "Distributed"; }
};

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

// Which volumes and disks a storage policy has, for TTL ... TO VOLUME and TO DISK.
struct Volume {
  std::string name;
  std::vector<std::string> disks;
};

// What the user's table name turned out to mean. A plain MergeTree table is a cluster of one
// shard, whose `target` and `local` are the same table.
struct Layout {
  Table target;
  Table local;
  std::string cluster;       // With macros expanded; empty without a Distributed table.
  std::string sharding_key;  // An expression over the target's columns; may be empty.
  std::vector<Shard> shards;
  std::string storage_policy;
  std::vector<Volume> volumes;
  // Of the server that an INSERT would be sent to.
  std::string version;
  std::string time_zone;
  Settings settings;  // The user's query settings there that differ from that version's defaults.

  std::vector<const Replica*> destinations() const {
    std::vector<const Replica*> all;
    for (const Shard& shard : shards) {
      for (const int i : shard.destinations) all.push_back(&shard.replicas[i]);
    }
    return all;
  }
  // The zone in which an INSERT reads a time that names none.
  const std::string& session_zone() const {
    const auto zone = settings.find("session_timezone");
    return zone == settings.end() || zone->second.empty() ? time_zone : zone->second;
  }
};

}  // namespace partload
