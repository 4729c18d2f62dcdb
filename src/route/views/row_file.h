// Rows that wait on the temp disk for their table's turn.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "model/table.h"
#include "route/scratch_database.h"
#include "types/block.h"

namespace partload::route {

class RowFile {
 public:
  // Makes the tables in `scratch`, with names that start with `name`.
  RowFile(std::shared_ptr<ScratchDatabase> scratch, const std::string& name,
          const std::vector<ColumnDef>& columns);

  // The engine's table that takes the rows.
  const std::string& inlet() const { return inlet_; }

  // Gives the rows in the order in which they came, and frees their space. Nothing may be writing.
  void Drain(const std::function<void(const types::Block&)>& take);

 private:
  std::shared_ptr<ScratchDatabase> scratch_;
  std::string file_;
  std::string inlet_;
  std::vector<types::Field> fields_;
};

}  // namespace partload::route
