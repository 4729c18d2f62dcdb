// Which tables partload can write parts for by itself. The engine writes all others.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/definition.h"
#include "model/table.h"
#include "types/block.h"

namespace partload::write {

struct PlainStream {
  std::string name;    // Of its files in a wide part.
  bool words = false;  // Its values have eight bytes.
};

struct PlainTable {
  // Nothing unless the table is a MergeTree that only stores and sorts, with column types and
  // settings that are known here. `settings` are those that the engine would build with.
  static std::optional<PlainTable> Of(const Layout& layout, const Definition& table,
                                      const Settings& settings);

  std::vector<types::Field> columns;  // The stored ones, in the table's order.
  // By column, its streams in the order of a Native block. A dictionary counts as one.
  std::map<std::string, std::vector<PlainStream>> streams;
  std::vector<types::Field> partition_columns;  // Those that the partition key reads.
  uint64_t granule_rows = 0;
  uint64_t granule_bytes = 0;
  // A smaller part is compact.
  uint64_t least_rows = 0;
  uint64_t least_bytes = 0;
  bool has_uuids = false;
};

}  // namespace partload::write
