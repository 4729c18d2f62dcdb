// Reads and compares CREATE TABLE statements as a server prints them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/table.h"

namespace partload::cluster {

// Pieces of a statement, each as SQL.
struct Definition {
  std::string columns;  // With its brackets, indexes, projections and constraints.
  std::string engine;
  std::vector<std::string> engine_arguments;
  std::string clauses;  // From PARTITION BY to TTL.
  Settings settings;

  static Definition Parse(const std::string& create_query);
};

// Whether a part for one table is right for the other. Names, Keeper paths and settings that don't
// shape a part may differ. Versions bracket expressions differently, so brackets count only if
// `same_version`.
bool TakeSameParts(const std::string& create_query, const std::string& other, bool same_version);

// The table's own value of a MergeTree setting, else the replica's; nothing if it has neither.
std::optional<uint64_t> MergeTreeSetting(const Table& table, const Replica& replica,
                                         const std::string& name);

// Whether a merge can leave fewer rows than it took.
bool MergesDropRows(const Table& table);

}  // namespace partload::cluster
