// The way a row takes through the target and the local table, as tables for the engine.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/definition.h"
#include "model/recipe.h"
#include "route/expression.h"
#include "route/sharding.h"
#include "types/block.h"

namespace partload::route {

// An INSERT into a Distributed table fills in that table's defaults, checks its constraints,
// evaluates the key, and sends the columns that are not MATERIALIZED. The shard converts them to
// the local table's types, fills in its defaults, and checks its constraints.
class RowPath {
 public:
  // Where the rows get their last values.
  enum class End {
    kHere,
    kServer,  // They go on in an INSERT, so what only the server can evaluate is left to it.
  };

  explicit RowPath(const Recipe& recipe, End end = End::kHere);

  const Recipe& recipe() const { return recipe_; }
  const Layout& layout() const { return recipe_.layout; }
  const Definition& local() const { return local_; }
  const Sharding& sharding() const { return sharding_; }

  // The column list of a table like the target, for rows with these fields. A field with a mask
  // goes into the column GivenName(field).
  std::string TargetElements(const std::vector<types::Field>& fields) const;
  static std::string GivenName(const std::string& field);

  // The columns that go from the target to the local table, with their types there.
  std::vector<types::Field> Sent(const std::vector<types::Field>& fields) const;
  // The column list of a table that stores what the local table would, given those.
  std::string LocalElements(const std::vector<types::Field>& sent) const;
  // The columns of that table that the sink gets.
  std::vector<types::Field> Output(const std::vector<types::Field>& sent) const;

  // SQL over the local table's columns, a UInt64 that is equal within a partition. It is constant
  // where partitions cannot be told apart for certain.
  std::string PartitionExpression(const std::vector<types::Field>& sent) const;
  // Whether the order between partitions matters too, as it can to a materialized view.
  bool KeepsInputOrder() const { return end_ == End::kServer; }

  // 0 for no limit.
  uint64_t MostRowsInBlock() const { return KeepsInputOrder() ? recipe_.build.insert_rows : 0; }

  // Whether rows with these fields can go into the local table as they are.
  bool PassesThrough(const std::vector<types::Field>& fields) const;
  // The columns that the shard and the partition depend on, through defaults too. Nothing if such
  // a default might give another value when the row is stored.
  std::optional<Names> KeyColumns(const std::vector<types::Field>& fields) const;

 private:
  // The columns that cannot be evaluated here unless they are `given`.
  Names ServerOnlyColumns(const Table& table, const Names& given) const;
  std::string Elements(const Table& table, const Definition& definition, const Names& given,
                       const Names& masked) const;

  const Recipe& recipe_;
  const End end_;
  const bool one_table_;  // Whether the target is the local table.
  const Definition target_;
  const Definition local_;
  const Sharding sharding_;
};

}  // namespace partload::route
