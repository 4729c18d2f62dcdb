// The columns and the primary index of one wide part, written a granule at a time.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "route/rows/gatherer.h"
#include "write/wide/dictionary_column.h"
#include "write/wide/plain_table.h"
#include "write/wide/stream_file.h"

namespace partload::write {

class WidePart {
 public:
  // `fields` are the table's columns, in the order of the rows' layout. The references outlive it.
  WidePart(const PlainTable& table, std::span<const types::Field> fields, PartFolder& folder);

  // The rows come in the order of the sorting key. The gatherer holds them afterwards.
  void AddGranule(route::Gatherer& gatherer, std::span<const uint32_t> rows);
  // Writes every file that depends on the rows alone, but for those of the partition.
  void Finish();

  uint64_t rows() const { return rows_; }

 private:
  // For one of the layout's streams. One of the two is set.
  struct Output {
    std::unique_ptr<StreamFile> file;
    std::unique_ptr<DictionaryColumn> dictionary;
  };

  const PlainTable& table_;
  PartFolder& folder_;
  std::vector<Output> outputs_;
  std::string index_;
  std::string last_key_;
  std::string last_comparable_key_;
  uint64_t rows_ = 0;
};

}  // namespace partload::write
