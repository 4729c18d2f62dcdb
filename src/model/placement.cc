#include "model/placement.h"

#include <algorithm>

namespace partload {
namespace {

template <typename T>
void AddDistinct(std::vector<T>& values, const T& value) {
  if (!value.empty() && std::ranges::count(values, value) == 0) values.push_back(value);
}

}  // namespace

std::vector<const Replica*> Placement::destinations() const {
  std::vector<const Replica*> all;
  for (const Shard& each : shards) {
    for (const int i : each.destinations) all.push_back(&each.replicas[i]);
  }
  return all;
}

ShardTraits TraitsOf(const std::vector<Shard>& shards) {
  ShardTraits traits;
  for (const Shard& shard : shards) {
    traits.weights.push_back(shard.weight);
    int64_t& highest = traits.metadata_versions.emplace_back(0);
    for (const Replica& replica : shard.replicas) {
      highest = std::max(highest, replica.metadata_version);
      AddDistinct(traits.versions, replica.version);
      AddDistinct(traits.merge_tree_settings, replica.merge_tree_settings);
    }
  }
  return traits;
}

}  // namespace partload
