// Where a query calls postgresql() or mysql(), and what it does with their rows. It goes by the
// tokens alone, and reports only what it is sure of.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace partload::format {

// One of the conditions that a WHERE joins with AND, if it starts with a column.
struct Comparison {
  enum class Kind { kAtLeast, kAtMost, kOneOf, kIsNull, kIsNotNull };

  std::string column;
  Kind kind;                        // < counts as kAtMost, > as kAtLeast, and = as kOneOf.
  std::vector<std::string> values;  // Expressions, which may or may not be constant.
};

struct DatabaseCall {
  bool postgres = false;
  size_t begin = 0;  // Its place in the query.
  size_t end = 0;
  std::vector<std::string> arguments;

  // The rows that fail one of these do not matter to the result.
  std::vector<Comparison> comparisons;

  // Whether each row of the query's result is made from one row of the call, and no other. The
  // fields below are filled only if so.
  bool row_for_row = false;
  bool star = false;                          // The result has the call's columns, by *.
  std::map<std::string, std::string> copies;  // Result columns that copy a column of the call.
  std::set<std::string> aliases;              // Names that the query defines.
  std::set<std::string> used;                 // Names in its expressions and clauses.
  bool uses_all = false;                      // As cityHash64(*) does.

  // The call's column that the result's column `name` is a copy of.
  std::optional<std::string> SourceOf(const std::string& name) const;
  // The result's columns that copy `column`. None if the query does anything else with it.
  std::vector<std::string> OnlyCopiedTo(const std::string& column) const;
};

// In the order of their places.
std::vector<DatabaseCall> FindDatabaseCalls(const std::string& query);

}  // namespace partload::format
