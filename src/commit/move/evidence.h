// What a server shows of the parts of a commit that wait in staging tables.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "cluster/parts.h"
#include "journal/job_log.h"

namespace partload::commit {

// By the server's own clock, in Unix seconds.
struct ServerTime {
  int64_t now = 0;
  int64_t started = 0;  // Never earlier than the truth.
};

ServerTime ReadServerTime(cluster::Client& client);

struct WaitingPart {
  std::string uuid;  // Empty unless its partition has exactly one part.
  int64_t written = 0;
};

// By staging table and partition id, for the tables whose names start with `prefix`.
using WaitingParts = std::map<std::pair<std::string, std::string>, WaitingPart>;
WaitingParts ListWaitingParts(cluster::Client& client, const std::string& prefix);

// How far a replica has worked through the table's log. Read it before its parts.
struct Backlog {
  int64_t log_index = 0;   // Of the newest entry.
  int64_t pulled = 0;      // The replica has seen the entries below this index.
  bool checking = false;   // It has parts to compare with Keeper's,
  bool attaching = false;  // or a partition to take from another table.
  bool lost_parts = false;
  std::set<std::string> awaited;  // The partitions for which it has yet to make or fetch a part.
};

// Throws kTemporary if the replica is read-only or cannot reach Keeper.
Backlog ReadBacklog(cluster::Client& client, const std::string& database, const std::string& table);

// Whether `parts` has the part's UUID. One that is no longer active counts only with `or_merged`,
// and only under an active one: the server also lists a part whose commit it has undone.
bool ShowsPart(const std::vector<cluster::ServerPart>& parts, const journal::PartRecord& record,
               bool or_merged);

// Whether the part may have gone into a merge or a mutation, and so have lost its UUID. With
// `cancels`, a merge of this table can leave nothing at all.
bool MayHidePart(const std::vector<cluster::ServerPart>& parts, const journal::PartRecord& record,
                 bool cancels);

}  // namespace partload::commit
