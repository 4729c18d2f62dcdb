// The files that hold a part's values, in either of ClickHouse's two forms.
#pragma once

#include <memory>
#include <span>

#include "route/rows/gatherer.h"
#include "write/plain/part_folder.h"
#include "write/plain/plain_table.h"

namespace partload::write {

class ColumnFiles {
 public:
  virtual ~ColumnFiles() = default;
  // Takes the rows that `gatherer` holds as the next granule.
  virtual void AddGranule(const route::Gatherer& gatherer, uint64_t rows) = 0;
  // Ends with a mark of no rows, which is where the last key of the primary index points.
  virtual void Finish() = 0;
};

// `fields` are the table's columns, in the order of the rows' layout. `folder` outlives the result.
// A wide part has files for each stream. A compact part has data.bin and data.mrk3 for them all.
std::unique_ptr<ColumnFiles> NewWideFiles(const PlainTable& table,
                                          std::span<const types::Field> fields, PartFolder& folder);
std::unique_ptr<ColumnFiles> NewCompactFiles(const PlainTable& table,
                                             std::span<const types::Field> fields,
                                             PartFolder& folder);

}  // namespace partload::write
