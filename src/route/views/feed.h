#pragma once

#include <functional>
#include <string>

#include "types/block.h"

namespace partload::route {

// Rows for one of the plan's tables.
struct Feed {
  std::string table;  // Its key.
  int shard = 0;      // 0 if a sharding key chooses: this one, or else the table's own.
  std::string sharding_key;
  bool copied = false;          // They are the very rows of the view's source.
  bool on_same_shards = false;  // And each has the shard number that it has there.
  // Gives the rows in the order in which they came. It is called once, when all have come.
  std::function<void(const std::function<void(const types::Block&)>&)> drain;
};

}  // namespace partload::route
