// The steps of replacing partitions through a staging table.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "commit/committer.h"

namespace partload::commit {

// Why partitions of this table cannot be replaced safely, or "".
std::string WhyCannotReplace(cluster::Client& client, const std::string& database,
                             const Table& table);

// The partitions in which the job's own table gets rows. They are replaced in every table.
std::set<std::string> PartitionsToReplace(const std::vector<Manifest>& manifests);

// What committing these parts would replace. Throws kCheck if a server would refuse to drop that
// much. Changes nothing.
std::vector<Replacement> PlanReplacements(const cluster::Servers& servers, const Plan& plan,
                                          const std::vector<journal::PartRecord>& parts,
                                          const std::set<std::string>& partitions);

// Throws if rows were `rejected`, or if a partition would shrink more than the request allows.
void CheckReplacements(const Job& request, const std::vector<Replacement>& replacements,
                       uint64_t rejected);

// Creates this replica's staging table, if it has parts and no such table. Before the decision,
// that shows that the server will take the table. Safe to repeat.
void CreateStagingTable(const Context& context, const ReplicaParts& group);

// Fills this replica's staging table, and checks its rows. Safe to repeat, and to kill.
void FillStagingTable(const Context& context, ReplicaParts& group);

// Replaces each of `partitions` on this replica, or drops it where the shard has no new rows, then
// drops the staging table. A repeat does again only the partition that was under way.
void ReplacePartitions(const Context& context, const ReplicaParts& group,
                       const std::set<std::string>& partitions);

// Committer::Outcome(): a part in the staging table counts once its partition is replaced.
std::vector<journal::PartRecord> ReplacedParts(const Context& context);

// Drops the staging tables that were created for the commit under way, and are still there.
void DropStagingTables(const Context& context);

}  // namespace partload::commit
