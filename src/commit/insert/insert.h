// The insert method: routed rows wait in compressed files, and the commit sends each as an INSERT.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cluster/client.h"
#include "model/manifest.h"
#include "model/plan.h"

namespace partload::commit {

// Moves a file that a BlockFile wrote into the spool folder, synced, under `name`. Returns
// an entry for each of its shard's destinations; they share the one file.
std::vector<StagedPart> Spool(const Plan& plan, const BuiltPart& part, const std::string& name);

// Where a staged part's file is. The caller removes it when every entry has been sent.
std::string SpoolPath(const Plan& plan, const std::string& name);

// Inserts the part into its replica's local table, which `client` must be connected to, with its
// name as the deduplication token. A Distributed table has passed the rows on when this returns.
// Throws kOutcomeUnknown if the reply is lost, and kMismatch if the file is missing or damaged. A
// refusal may leave some partitions inserted, since only a partition's rows are atomic.
void SendInsert(const Plan& plan, cluster::Client& client, const StagedPart& part,
                const std::string& query_id = "");

// Throws kCheck if the user's profile, or a proxy, would not let SendInsert() have its settings.
void CheckSettings(const Plan& plan, cluster::Client& client);

// Why sending a part to this server again, within the table's window, could double rows; or "".
std::string WhyRepeatsAreUnsafe(const Plan& plan, const Replica& replica,
                                const cluster::Profile& profile);

// How long every destination remembers a token.
struct DeduplicationWindow {
  uint64_t parts = 0;    // Of everybody's inserts; 0 if it does not.
  uint64_t seconds = 0;  // 0 means no limit.
};
DeduplicationWindow WindowOf(const Plan& plan);

// How many partitions one file may span, so that it fits the window and the server's usual limit.
uint64_t MostPartitionsInFile(const Plan& plan);

}  // namespace partload::commit
