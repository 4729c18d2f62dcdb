#include "commit/context.h"

namespace partload::commit {

std::vector<Consignment> Consign(const Plan& plan, const std::vector<PartRecord>& parts) {
  std::map<std::pair<int, int>, std::vector<PartRecord>> by_replica;
  for (const Shard& shard : plan.layout.shards) {
    for (const int replica : shard.destinations) by_replica[{shard.number, replica}];
  }
  for (const PartRecord& record : parts) {
    by_replica[{record.part.shard, record.part.replica}].push_back(record);
  }
  std::vector<Consignment> consignments;
  consignments.reserve(by_replica.size());
  for (auto& [place, its_parts] : by_replica) {
    consignments.push_back({&plan.shard(place.first), place.second, std::move(its_parts)});
  }
  return consignments;
}

}  // namespace partload::commit
