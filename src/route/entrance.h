// The engine's tables by which blocks come in, as they would into the target.
//
//   input → target → a table like the local one
#pragma once

#include <string>
#include <vector>

#include "route/row_path.h"
#include "route/scratch_database.h"

namespace partload::route {

class Entrance {
 public:
  // For blocks with these fields, of which those are ignored that the target lacks. The target
  // fills in defaults and `__slot`, the first slot of the row's shard. The table `into` gets that
  // and the columns `sent`. `slot` is from SlotExpressionFor(). The references outlive it.
  Entrance(const RowPath& row_path, ScratchDatabase& scratch, std::vector<types::Field> fields,
           const std::string& slot, const std::vector<types::Field>& sent, const std::string& into);

  const std::vector<types::Field>& fields() const { return fields_; }
  std::string input() const { return Name("input"); }
  std::string target() const { return Name("target"); }
  // Drops its tables. Otherwise they go with the database.
  void Drop();

 private:
  std::string Name(std::string_view role) const;

  ScratchDatabase& scratch_;
  const std::vector<types::Field> fields_;
  const std::string id_;
};

}  // namespace partload::route
