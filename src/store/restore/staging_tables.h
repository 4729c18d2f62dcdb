// The tables into which servers restore parts.
//
// A staging table gets one RESTORE, and holds at most one part of each partition, so that a
// statement about a partition is about one part. Its name is a StagedName with a random word. The
// commit renames it to that name and a mark, before it takes the first part out.
#pragma once

#include <string>
#include <vector>

#include "cluster/client.h"
#include "model/manifest.h"

namespace partload::store {

struct StagingTable {
  std::string database;
  std::string name;

  std::string Sql() const;
  // The name without the mark, which is how manifests know it.
  std::string FirstName() const;
  bool marked() const { return name != FirstName(); }
  // The same table under a mark that it has never had.
  StagingTable Marked() const;
};

// A name that no table has had, for a table whose first part has this staged name.
std::string NewStagingName(const std::string& part_name);
bool IsStagingTableOf(const std::string& name, const Manifest& manifest);

// How the names of a job's staging tables and backups start. An empty id stands for every job.
std::string StagingPrefix(const std::string& job_id);

// In every database of the server. With `target`, as db.name, only those of loads into that table.
std::vector<StagingTable> ListStagingTables(cluster::Client& client, const std::string& prefix,
                                            const std::string& target = "");

// With `wait`, its files are gone on return; that takes as long as a statement still uses it.
void DropStagingTable(cluster::Client& client, const StagingTable& table, bool wait);

// Lifts the limits that guard a user's tables against a DROP, as far as this user may.
Settings DropSettings(const cluster::Profile& profile);

}  // namespace partload::store
