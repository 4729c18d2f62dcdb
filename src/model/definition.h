// A table's SHOW CREATE, cut into the pieces that we read or replace. The rest stays text, so that
// clauses we have never heard of reach the engine unchanged.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/placement.h"

namespace partload {

struct Constraint {
  std::string name;
  std::string expression;

  bool operator==(const Constraint&) const = default;
};

struct Definition {
  // Throws kCheck if there is no column list or no engine.
  static Definition Parse(std::string_view create_query);

  std::vector<std::string> elements;    // Columns, indexes, projections and constraints.
  std::vector<Constraint> constraints;  // The CHECK ones.
  std::string engine;                   // Without "Replicated".
  bool replicated = false;
  std::vector<std::string> arguments;  // Without the Keeper path and the replica's name.
  std::string clauses;                 // From PARTITION BY to TTL.
  Settings settings;                   // Values are SQL.
  std::string partition_key;           // Empty if there is one partition.
  bool moves = false;                  // Whether a TTL names a disk or a volume.

  // The form MergeTree(date, key, granularity), which takes no clauses.
  bool old_style() const { return engine.ends_with("MergeTree") && clauses.empty(); }
  // Whether writing or merging a part can leave fewer rows.
  bool collapses() const { return engine != "MergeTree" && engine != "GraphiteMergeTree"; }

  // A table that writes the same parts without Keeper, and has exactly `table_settings`.
  std::string CreateQuery(std::string_view name, const Settings& table_settings) const;
};

// Whether a part for one table is right for the other. Names, Keeper paths and settings that don't
// shape a part may differ. Versions bracket expressions differently, so brackets count only if
// `same_version`.
bool TakeSameParts(const std::string& create_query, const std::string& other, bool same_version);

// The table's own value of a MergeTree setting, else the replica's; nothing if it has neither.
std::optional<uint64_t> MergeTreeSetting(const Table& table, const Replica& replica,
                                         const std::string& name);

// Whether this query setting, when on, lets CREATE TABLE use a type, codec or index that is
// otherwise refused. A table that the server has was allowed whatever it uses.
bool UnlocksDefinitions(std::string_view name);

// Whether a merge can leave fewer rows than it took.
bool MergesDropRows(const Table& table);

}  // namespace partload
