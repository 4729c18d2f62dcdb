#include "store/shipper.h"

#include <algorithm>
#include <map>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/parallel.h"
#include "store/stores.h"

namespace partload::store {

Shipper::Shipper(const Plan& plan, Nodes& nodes, uint64_t bytes_per_second, Notify notify)
    : plan_(plan), nodes_(nodes), bytes_per_second_(bytes_per_second), notify_(std::move(notify)) {}

std::vector<StagedPart> Shipper::Ship(const std::vector<NamedPart>& parts) {
  std::vector<Contents> contents(parts.size());
  std::map<int, std::vector<Item>> items_by_shard;
  std::vector<StagedPart> staged;
  for (size_t i = 0; i < parts.size(); ++i) {
    const BuiltPart& part = parts[i].part;
    const std::vector<int>& destinations = plan_.placement.shard(part.shard).destinations;
    PARTLOAD_CHECK(!destinations.empty());
    contents[i] = ReadContents(part.path);
    items_by_shard[part.shard].push_back({parts[i].name, part.path, &contents[i], &part});
    for (const int replica : destinations) {
      staged.push_back({.name = parts[i].name,
                        .shard = part.shard,
                        .replica = replica,
                        .extra = replica != destinations[0],
                        .partition_id = part.partition_id,
                        .rows = part.rows,
                        .bytes = part.bytes,
                        .uuid = part.uuid,
                        .checksum = contents[i].Checksum(),
                        .table = plan_.table});
    }
  }

  std::vector<std::pair<int, int>> copies;
  for (const auto& [number, items] : items_by_shard) {
    for (const int replica : plan_.placement.shard(number).destinations)
      copies.emplace_back(number, replica);
  }
  std::vector<std::map<std::string, std::string>> staging_tables(copies.size());
  const auto deliver = [&](size_t i) {
    ThrowIfInterrupted();
    const Shard& shard = plan_.placement.shard(copies[i].first);
    const Replica& replica = shard.replicas.at(copies[i].second);
    StoreFor(nodes_, replica)
        .Deliver({plan_, nodes_, replica, items_by_shard.at(shard.number),
                  shard.destinations.size() == 1, bytes_per_second_, notify_, &staging_tables[i]});
  };
  // Under a limit the copies take turns, each at the whole rate.
  InParallel(copies.size(), deliver, bytes_per_second_ > 0 ? 1 : 8);
  for (StagedPart& part : staged) {
    const auto copy = std::ranges::find(copies, std::pair(part.shard, part.replica));
    part.staging_table = staging_tables[copy - copies.begin()][part.name];
  }
  for (const NamedPart& named : parts) RemoveTree(named.part.path);
  return staged;
}

}  // namespace partload::store
