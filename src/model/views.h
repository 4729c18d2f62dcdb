// What an INSERT does beyond its own table: the views that it feeds, and what it looks values up
// in.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace partload {

// A materialized view between two tables of a plan, which it names by their keys.
struct View {
  std::string name;  // As db.name.
  std::string select;
  std::string source;
  std::string target;
  // It reads the source's Distributed table, so it sees the rows of all shards together.
  bool before_sharding = false;
  // For each shard of the source, or only once if `before_sharding`: the target's shard that is on
  // the same servers, or 0 if there is none. A Distributed target has 1, and chooses for itself.
  std::vector<int> shards;

  std::string database() const { return name.substr(0, name.find('.')); }
  bool operator==(const View&) const = default;
};

// The contents of a dictionary or a table, as one server had them.
struct Copy {
  std::string id;          // A fingerprint of the rest.
  std::string columns;     // The column list of a table that holds the rows.
  std::string engine;      // That table's engine, with its clauses.
  std::string dictionary;  // For a dictionary, its definition without the name and the source.
  std::string rows;        // RowBinary, compressed with zstd, in base64.
  uint64_t bytes = 0;      // Of the RowBinary.
};

// Which copy a name stands for.
struct Binding {
  std::string name;
  std::string copy;
  // The view's place in the recipe, and the shard of its source. Without them, it holds for every
  // table's definition and every function.
  int view = -1;
  int shard = 0;
};

struct Lookups {
  std::vector<Copy> copies;
  std::vector<Binding> bindings;
  std::vector<std::string> functions;  // CREATE FUNCTION statements.

  bool empty() const { return copies.empty() && functions.empty(); }
};

}  // namespace partload
