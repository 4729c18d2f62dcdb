#include "write/plain/plain_part.h"

#include <fmt/core.h>

#include "base/quote.h"

namespace partload::write {

void PlainPart::AddGranule(route::Gatherer& gatherer, std::span<const uint32_t> rows) {
  // A server attaches unsorted rows without a word, and then answers queries wrongly.
  PARTLOAD_CHECK(last_comparable_key_ <= gatherer.ComparableKey(rows.front()));
  last_comparable_key_ = gatherer.ComparableKey(rows.back());
  index_ += gatherer.KeyValues(rows.front());
  last_key_ = gatherer.KeyValues(rows.back());
  rows_ += rows.size();

  gatherer.Gather(rows);
  columns_->AddGranule(gatherer, rows.size());
}

void PlainPart::Finish() {
  columns_->Finish();
  if (!index_.empty()) folder_.WriteChecked("primary.idx", index_ + last_key_);
  folder_.WriteChecked("count.txt", std::to_string(rows_));
  std::string columns =
      fmt::format("columns format version: 1\n{} columns:\n", table_.columns.size());
  for (const types::Field& column : table_.columns) {
    columns += fmt::format("{} {}\n", SqlName(column.name), column.type);
  }
  folder_.WriteUnchecked("columns.txt", columns);
  folder_.WriteUnchecked("default_compression_codec.txt", "CODEC(LZ4)");
}

}  // namespace partload::write
