// Moves a decided commit's parts from their staging tables into a table on the same server, once.
#pragma once

#include <vector>

#include "commit/context.h"

namespace partload::commit {

struct MoveOptions {
  bool fresh = false;  // The decision was made just now, so nothing can be under way.
  bool pace = true;    // Wait for merges while a partition has many parts.
};

// Returns once each of the group's parts is in `table`, and is recorded so. The parts of a
// partition arrive in input order. Retries temporary failures; throws Unsettled() if it cannot be
// sure of a part. Safe to repeat, and to kill.
void MoveParts(const Context& context, const ReplicaParts& group, const Table& table,
               MoveOptions options);

// Committer::Outcome() for one replica. It moves nothing.
std::vector<journal::PartRecord> FindMovedParts(const Context& context, const ReplicaParts& group,
                                                const Table& table);

// Notes that the operator found the part not to be in the table.
void NoteNotMoved(journal::JobLog& log, const journal::PartRecord& record);

}  // namespace partload::commit
