#include "store/shipper.h"

#include <algorithm>
#include <map>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/parallel.h"
#include "store/stores.h"

namespace partload::store {

Shipper::Shipper(const Plan& plan, const ShipContext& context)
    : plan_(plan),
      nodes_(context.nodes),
      bytes_per_second_(context.bytes_per_second),
      notify_(context.notify),
      uplink_(context.uplink, [this](std::vector<FilePiece> pieces) { Send(std::move(pieces)); }) {
  for (const Shard& shard : plan.placement.shards) {
    for (const int replica : shard.destinations) receivers_[{shard.number, replica}];
  }
}

std::unique_ptr<FolderWriter> Shipper::SendAsWritten(int shard, size_t files, uint64_t bytes) {
  std::unique_ptr<FolderWriter> writer = uplink_.Open(shard, files, bytes);
  const Shard& its = plan_.placement.shard(shard);
  const auto takes_uplink = [&](int replica) {
    return StoreFor(nodes_, its.replicas.at(replica)).takes_uplink();
  };
  if (!writer || !std::ranges::all_of(its.destinations, takes_uplink)) return nullptr;
  return writer;
}

void Shipper::ForEachCopy(const std::set<int>& shards, const std::function<void(Copy)>& step) {
  std::vector<Copy> copies;
  for (const int number : shards) {
    const Shard& shard = plan_.placement.shard(number);
    PARTLOAD_CHECK(!shard.destinations.empty());
    for (const int replica : shard.destinations) copies.push_back({&shard, replica});
  }
  const std::lock_guard lock(turn_);
  const auto each = [&](size_t i) {
    ThrowIfInterrupted();
    step(copies[i]);
  };
  // Under a limit the copies take turns, each at the whole rate.
  InParallel(copies.size(), each, bytes_per_second_ > 0 ? 1 : 8);
}

Shipment Shipper::ShipmentTo(Copy copy, const std::vector<Item>& items) const {
  return {plan_,
          nodes_,
          copy.shard->replicas.at(copy.replica),
          items,
          copy.shard->destinations.size() == 1,
          bytes_per_second_,
          notify_};
}

void Shipper::Send(std::vector<FilePiece> pieces) {
  std::set<int> shards;
  std::map<int, std::vector<FilePiece>> by_shard;
  for (FilePiece& piece : pieces) {
    shards.insert(piece.shard);
    by_shard[piece.shard].push_back(std::move(piece));
  }
  ForEachCopy(shards, [&](Copy copy) {
    receivers_.at({copy.shard->number, copy.replica})
        .Send(ShipmentTo(copy, {}), by_shard.at(copy.shard->number));
  });
}

std::vector<StagedPart> Shipper::Ship(const std::vector<NamedPart>& parts) {
  std::vector<Contents> contents(parts.size());
  struct Items {
    std::vector<Item> here;
    std::vector<Item> sent;
  };
  std::set<int> shards;
  std::map<int, Items> items_by_shard;
  std::vector<StagedPart> staged;
  for (size_t i = 0; i < parts.size(); ++i) {
    const BuiltPart& part = parts[i].part;
    const std::vector<int>& destinations = plan_.placement.shard(part.shard).destinations;
    contents[i] = part.sent ? uplink_.Take(part.path) : ReadContents(part.path);
    shards.insert(part.shard);
    Items& items = items_by_shard[part.shard];
    (part.sent ? items.sent : items.here)
        .push_back({parts[i].name, part.path, &contents[i], &part});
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

  ForEachCopy(shards, [&](Copy copy) {
    const int shard = copy.shard->number;
    const Items& items = items_by_shard.at(shard);
    if (!items.sent.empty())
      receivers_.at({shard, copy.replica}).Publish(ShipmentTo(copy, items.sent));
    if (items.here.empty()) return;
    std::map<std::string, std::string> staging_tables;
    Shipment shipment = ShipmentTo(copy, items.here);
    shipment.staging_tables = &staging_tables;
    StoreFor(nodes_, shipment.replica).Deliver(shipment);
    for (StagedPart& part : staged) {
      if (part.shard == shard && part.replica == copy.replica)
        part.staging_table = staging_tables[part.name];
    }
  });
  for (const NamedPart& named : parts) {
    if (!named.part.sent) RemoveTree(named.part.path);
  }
  return staged;
}

}  // namespace partload::store
