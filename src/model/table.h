// A table, as the servers describe it.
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
  // Whether a part holds it.
  bool stored() const { return default_kind != "ALIAS" && default_kind != "EPHEMERAL"; }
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
  bool discards() const { return engine == "Null"; }
};

// Which volumes and disks a storage policy has, for TTL ... TO VOLUME and TO DISK.
struct Volume {
  std::string name;
  std::vector<std::string> disks;
};

// All that routing and writing must know of the shards. TraitsOf() works it out.
struct ShardTraits {
  std::vector<uint64_t> weights;              // By shard.
  std::vector<int64_t> metadata_versions;     // By shard: the highest among its replicas.
  std::vector<std::string> versions;          // Each ClickHouse version that a replica runs.
  std::vector<Settings> merge_tree_settings;  // Each set of them that a replica has.

  size_t size() const { return weights.size(); }
};

// What the user's table name turned out to mean. A plain MergeTree table is a cluster of one
// shard, whose `target` and `local` are the same table.
struct Layout {
  Table target;
  Table local;
  std::string cluster;       // With macros expanded; empty without a Distributed table.
  std::string sharding_key;  // An expression over the target's columns; may be empty.
  ShardTraits shards;
  std::string storage_policy;
  std::vector<Volume> volumes;
  // Of the server that an INSERT would be sent to.
  std::string version;
  std::string time_zone;
  Settings settings;  // The user's query settings there that differ from that version's defaults.

  // The zone in which an INSERT reads a time that names none.
  const std::string& session_zone() const {
    const auto zone = settings.find("session_timezone");
    return zone == settings.end() || zone->second.empty() ? time_zone : zone->second;
  }
};

}  // namespace partload
