// The columns and the primary index of one part, written a granule at a time.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "write/plain/column_files.h"

namespace partload::write {

class PlainPart {
 public:
  // `columns` writes to `folder`. The references outlive the part.
  PlainPart(const PlainTable& table, std::unique_ptr<ColumnFiles> columns, PartFolder& folder)
      : table_(table), columns_(std::move(columns)), folder_(folder) {}

  // The rows come in the order of the sorting key. The gatherer holds them afterwards.
  void AddGranule(route::Gatherer& gatherer, std::span<const uint32_t> rows);
  // Writes every file that depends on the rows alone, but for those of the partition.
  void Finish();

  uint64_t rows() const { return rows_; }

 private:
  const PlainTable& table_;
  const std::unique_ptr<ColumnFiles> columns_;
  PartFolder& folder_;
  std::string index_;
  std::string last_key_;
  std::string last_comparable_key_;
  uint64_t rows_ = 0;
};

}  // namespace partload::write
