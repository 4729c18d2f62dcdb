// Creates a table that is missing, on one server or on a cluster. It never alters or drops one.
#pragma once

#include <string>
#include <vector>

#include "cluster/client.h"
#include "model/options.h"
#include "model/table.h"

namespace partload::cluster {

struct NewTable {
  std::string database;  // May be empty only for ShowCreation().
  std::string name;
  std::vector<ColumnDef> columns;  // Their names and types.
  CreateOptions shape;
};

struct TableLookup {
  std::string database;  // The user's current one, if none was named.
  bool exists = false;
};

// Asks the first --host entry that answers.
TableLookup LookUpTable(const Servers& servers, const std::string& database,
                        const std::string& name);

// Statements that would create the table, for a person to read or run. It asks no server, so a
// cluster's are ON CLUSTER, and are for shards without replicas.
std::string ShowCreation(const NewTable& table);

// Creates whatever is missing, the database included: the table on the first --host entry that
// answers; or with `shape.cluster`, NAME_local on each node and then NAME over them. A shard with
// internal replication and several replicas gets a ReplicatedMergeTree. It is safe to repeat after
// any failure. Returns the statements that are for that entry. With `dry_run` it runs none.
std::string CreateTable(const Servers& servers, const NewTable& table, bool dry_run = false);

// Runs a CREATE TABLE that the user wrote, whose names are looked up in `database`. Creates that
// first if it is missing, on the statement's cluster if it has one.
void CreateTableBy(Client& client, const std::string& database, const std::string& sql);

// " ON CLUSTER c" if the statement has that, else "".
std::string ClusterClauseOf(const std::string& sql);

}  // namespace partload::cluster
