#include "commit/context.h"

namespace partload::commit {

std::vector<ReplicaParts> GroupByReplica(const Plan& plan,
                                         const std::vector<journal::PartRecord>& parts) {
  std::map<std::pair<int, int>, std::vector<journal::PartRecord>> by_replica;
  for (const Shard& shard : plan.layout.shards) {
    for (const int replica : shard.destinations) by_replica[{shard.number, replica}];
  }
  for (const journal::PartRecord& record : parts) {
    by_replica[{record.part.shard, record.part.replica}].push_back(record);
  }
  std::vector<ReplicaParts> groups;
  groups.reserve(by_replica.size());
  for (auto& [place, its_parts] : by_replica) {
    groups.push_back({&plan.shard(place.first), place.second, std::move(its_parts)});
  }
  return groups;
}

}  // namespace partload::commit
