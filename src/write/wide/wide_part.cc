#include "write/wide/wide_part.h"

#include <fmt/core.h>

#include "base/quote.h"
#include "types/type.h"

namespace partload::write {

WidePart::WidePart(const PlainTable& table, std::span<const types::Field> fields,
                   PartFolder& folder)
    : table_(table), folder_(folder) {
  for (const types::Field& field : fields) {
    const std::vector<std::string>& names = table.streams.at(field.name);
    for (const std::string& name : names) {
      const bool words = &name == &names.back() && types::ParseType(field.type).bare().size == 8;
      if (field.type == "LowCardinality(String)") {
        outputs_.push_back({.dictionary = std::make_unique<DictionaryColumn>(folder, name)});
      } else {
        outputs_.push_back({.file = std::make_unique<StreamFile>(folder, name, words)});
      }
    }
  }
}

void WidePart::AddGranule(route::Gatherer& gatherer, std::span<const uint32_t> rows) {
  PARTLOAD_CHECK(gatherer.store().layout().streams.size() == outputs_.size());
  // A server attaches unsorted rows without a word, and then answers queries wrongly.
  PARTLOAD_CHECK(last_comparable_key_ <= gatherer.ComparableKey(rows.front()));
  last_comparable_key_ = gatherer.ComparableKey(rows.back());
  index_ += gatherer.KeyValues(rows.front());
  last_key_ = gatherer.KeyValues(rows.back());
  rows_ += rows.size();

  gatherer.Gather(rows);
  for (size_t index = 0; index < outputs_.size(); ++index) {
    const Output& output = outputs_[index];
    if (output.dictionary) {
      output.dictionary->AddGranule(gatherer.stream(index), rows.size());
    } else {
      output.file->Mark(rows.size());
      output.file->Append(gatherer.stream(index));
    }
  }
}

void WidePart::Finish() {
  for (const Output& output : outputs_) {
    if (output.dictionary) output.dictionary->Finish();
    if (output.file) output.file->Finish();
  }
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
