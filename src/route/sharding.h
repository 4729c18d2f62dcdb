// Which shard a Distributed table gives a row to: it lists each shard `weight` times, and takes the
// entry whose position, the slot, is the key modulo the list's length.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "model/table.h"

namespace partload::route {

class Sharding {
 public:
  // Throws kCheck if an INSERT could not choose a shard either.
  explicit Sharding(const Layout& layout);

  // What must be evaluated for each row. Empty if all rows go to one shard.
  const std::string& key() const { return key_; }

  // SQL for a row's slot, a UInt64. Throws kCheck unless `key_type` is a machine integer.
  std::string SlotExpression(std::string_view key_type) const;
  // SQL for the first slot of the shard that owns `slot`.
  std::string FirstSlotExpression(std::string_view slot) const;

  uint64_t slots() const { return slots_; }
  // The number of each shard that gets rows, by its first slot.
  std::map<uint64_t, int> FirstSlots() const;
  // The shard's number.
  int ShardOf(uint64_t slot) const;

 private:
  std::string key_;
  bool key_reads_columns_ = false;
  uint64_t slots_ = 0;
  std::vector<uint64_t> first_slots_;  // Of the shards that get rows.
  std::vector<int> shards_;
};

}  // namespace partload::route
