// What can be compared between an input and a table, given that some values differ from one load
// to the next.
#pragma once

#include <string>
#include <vector>

#include "model/recipe.h"
#include "route/expression.h"

namespace partload::run {

class DiffRules {
 public:
  // What is compared, once it is known which defaults the input took.
  struct Scope {
    std::vector<std::string> left_out;  // Columns.
    std::vector<size_t> hashes;         // Which of Digest()'s hashes count.
    bool by_shard = true;               // Otherwise the shards are added up.
    bool by_partition = true;           // Otherwise the whole table is compared.
    std::vector<std::string> notes;     // The same in words, with the reasons.
  };

  // `changing` names the functions, such as now, that may give another value each time.
  DiffRules(const Recipe& recipe, const std::vector<std::string>& changing);

  // Whether the table's engine folds rows, so that both sides are read with FINAL.
  bool folds() const { return folds_; }

  // A query of `table`, with a row for each of these partitions that has any: its id, its rows and
  // sums of their hashes. The sums do not depend on the rows' order, and add up modulo 2^64.
  std::string Digest(const std::string& table, const std::vector<std::string>& partitions) const;
  Settings DigestSettings() const;

  // `defaulted` is as in Manifest. Throws kCheck if no comparison would mean anything.
  Scope ScopeFor(const route::Names& defaulted) const;

 private:
  bool Changes(const std::string& expression, const Table& table,
               const route::Names& changing_columns) const;
  route::Names ChangingColumns(const route::Names& defaulted) const;

  const Layout& layout_;
  const std::vector<Computed>& computed_;
  route::Names changing_;
  bool folds_ = false;
  std::vector<ColumnDef> steady_;      // Always compared.
  std::vector<ColumnDef> uncertain_;   // Compared if the input gives them. Each has its own hash.
  std::vector<std::string> unsteady_;  // Their bytes depend on the order of merges.
};

}  // namespace partload::run
