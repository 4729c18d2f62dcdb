#include "route/sharding.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "route/expression.h"

namespace partload::route {
namespace {

uint64_t NumberSetting(const Layout& layout, const char* name) {
  const auto found = layout.settings.find(name);
  if (found == layout.settings.end()) return 0;
  return found->second == "true" ? 1 : ParseUnsigned(found->second).value_or(0);
}

// Narrow keys are sign-extended to 32 bits, so an Int8 of -1 counts as 4294967295. A constant
// keeps its own width.
std::string_view UnsignedTypeFor(std::string_view type, bool constant) {
  if (type == "Int8" && constant) return "UInt8";
  if (type == "Int16" && constant) return "UInt16";
  for (const char* narrow : {"Bool", "UInt8", "UInt16", "UInt32", "Int8", "Int16", "Int32"}) {
    if (type == narrow) return "UInt32";
  }
  return type == "Int64" || type == "UInt64" ? "UInt64" : "";
}

}  // namespace

Sharding::Sharding(const Layout& layout) {
  const uint64_t only = layout.shards.size() == 1 ? 1 : NumberSetting(layout, "insert_shard_id");
  if (only > layout.shards.size()) {
    throw Error(ErrorKind::kCheck,
                fmt::format("the user's insert_shard_id is {}, but the cluster has {} shards", only,
                            layout.shards.size()),
                "correct the setting in the user's profile");
  }
  if (only != 0) {
    first_slots_ = {0};
    shards_ = {static_cast<int>(only)};
    return;
  }
  key_ = layout.sharding_key;
  if (key_.empty() && NumberSetting(layout, "insert_distributed_one_random_shard") != 0) {
    key_ = "rand()";
  }
  if (key_.empty()) {
    throw Error(ErrorKind::kCheck,
                fmt::format("{}.{} has {} shards and no sharding key, so it takes no INSERT",
                            layout.target.database, layout.target.name, layout.shards.size()),
                "create the Distributed table with a sharding key, such as rand()");
  }
  key_reads_columns_ = !ColumnsIn(key_, layout.target).empty();
  for (size_t i = 0; i < layout.shards.size(); ++i) {
    if (layout.shards.weights[i] == 0) continue;
    first_slots_.push_back(slots_);
    shards_.push_back(static_cast<int>(i) + 1);
    slots_ += layout.shards.weights[i];
  }
  if (slots_ == 0) {
    throw Error(ErrorKind::kCheck, fmt::format("every shard of {} has weight 0", layout.cluster),
                "give a shard a weight in the cluster's configuration");
  }
}

std::string Sharding::SlotExpression(std::string_view key_type) const {
  if (key_.empty()) return "toUInt64(0)";
  std::string_view inner = key_type;
  if (constexpr std::string_view kWrapper = "LowCardinality("; inner.starts_with(kWrapper)) {
    inner = inner.substr(kWrapper.size(), inner.size() - kWrapper.size() - 1);
  }
  const std::string_view type = UnsignedTypeFor(inner, !key_reads_columns_);
  if (type.empty()) {
    throw Error(ErrorKind::kCheck,
                fmt::format("the sharding key {} has the type {}, so the table takes no INSERT",
                            key_, key_type),
                "shard by an integer of up to 64 bits, such as cityHash64 of this key");
  }
  return fmt::format("toUInt64(CAST({}, '{}') % {})", key_, type, slots_);
}

std::string Sharding::FirstSlotExpression(std::string_view slot) const {
  if (slots_ == first_slots_.size()) return std::string(slot);  // Each shard has one.
  std::vector<std::string> firsts;
  firsts.reserve(first_slots_.size());
  for (const uint64_t first : first_slots_) firsts.push_back(std::to_string(first));
  return fmt::format("toUInt64(roundDown({}, [{}]))", slot, Join(firsts, ", "));
}

std::map<uint64_t, int> Sharding::FirstSlots() const {
  std::map<uint64_t, int> shards;
  for (size_t i = 0; i < shards_.size(); ++i) shards[first_slots_[i]] = shards_[i];
  return shards;
}

int Sharding::ShardOf(uint64_t slot) const {
  return shards_[std::ranges::upper_bound(first_slots_, slot) - first_slots_.begin() - 1];
}

}  // namespace partload::route
