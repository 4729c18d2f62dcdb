#include "store/shipper.h"

#include <fmt/core.h>

#include <exception>
#include <map>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/parallel.h"
#include "base/text.h"
#include "plan/disks.h"
#include "store/delivery.h"

namespace partload::store {

struct Shipper::State {
  void DeliverOnce(const Shard& shard, const Replica& replica, const Delivery& delivery) const;
  void Deliver(const Shard& shard, const Replica& replica, const std::vector<Item>& items) const;

  const Plan& plan;
  Nodes& nodes;
  const uint64_t bytes_per_second;
  const Notify notify;
};

void Shipper::State::DeliverOnce(const Shard& shard, const Replica& replica,
                                 const Delivery& delivery) const {
  if (replica.local) {
    // A rename cannot be paced, and the sync after it would write at full speed.
    DeliverLocally(delivery, shard.destinations.size() == 1 && bytes_per_second == 0);
  } else {
    DeliverOverSsh(delivery, nodes.OverSsh(replica), SshCopyMethod(plan.ship));
  }
}

void Shipper::State::Deliver(const Shard& shard, const Replica& replica,
                             const std::vector<Item>& items) const {
  Detached detached(nodes.For(replica), replica.data_path);
  Delivery delivery = {.items = items,
                       .host = replica.host,
                       .detached = detached.path(),
                       .bytes_per_second = bytes_per_second,
                       .keep_free_bytes = plan.ship.keep_free_bytes,
                       .server_keeps_free = ServerKeepsFree(replica)};
  for (const Item& item : items) delivery.bytes += item.contents->bytes;

  std::exception_ptr final_error;
  Retry({.retries = plan.patience.retries}, "copying to " + replica.host, notify, [&] {
    if (!delivery.inbox.empty()) detached.Remove({delivery.inbox});
    delivery.inbox = fmt::format("{}-in{}", items[0].name, RandomHex(8));
    try {
      DeliverOnce(shard, replica, delivery);
    } catch (const FinalError&) {
      final_error = std::current_exception();
    }
  });
  if (!final_error) return;
  if (replica.local) detached.Remove({delivery.inbox});
  std::rethrow_exception(final_error);
}

Shipper::Shipper(const Plan& plan, Nodes& nodes, uint64_t bytes_per_second, Notify notify)
    : state_(new State{plan, nodes, bytes_per_second, std::move(notify)}) {}

Shipper::~Shipper() = default;

std::vector<StagedPart> Shipper::Ship(const std::vector<NamedPart>& parts) {
  const Plan& plan = state_->plan;
  std::vector<Contents> contents(parts.size());
  std::map<int, std::vector<Item>> items_by_shard;
  std::vector<StagedPart> staged;
  for (size_t i = 0; i < parts.size(); ++i) {
    const BuiltPart& part = parts[i].part;
    const std::vector<int>& destinations = plan.shard(part.shard).destinations;
    PARTLOAD_CHECK(!destinations.empty());
    contents[i] = ReadContents(part.path);
    items_by_shard[part.shard].push_back({parts[i].name, part.path, &contents[i]});
    for (const int replica : destinations) {
      staged.push_back({.name = parts[i].name,
                        .shard = part.shard,
                        .replica = replica,
                        .extra = replica != destinations[0],
                        .partition_id = part.partition_id,
                        .rows = part.rows,
                        .bytes = part.bytes,
                        .uuid = part.uuid,
                        .checksum = contents[i].Checksum()});
    }
  }

  std::vector<std::pair<int, int>> copies;
  for (const auto& [number, items] : items_by_shard) {
    for (const int replica : plan.shard(number).destinations) copies.emplace_back(number, replica);
  }
  const auto deliver = [&](size_t i) {
    ThrowIfInterrupted();
    const Shard& shard = plan.shard(copies[i].first);
    state_->Deliver(shard, shard.replicas.at(copies[i].second), items_by_shard.at(shard.number));
  };
  // Under a limit the copies take turns, each at the whole rate.
  InParallel(copies.size(), deliver, state_->bytes_per_second > 0 ? 1 : 8);
  for (const NamedPart& named : parts) RemoveTree(named.part.path);
  return staged;
}

std::string SshCopyMethod(const ShipOptions& options) {
  const std::string& method = options.copy_method;
  return method == "scp" || method == "rsync" ? method : "tar";
}

}  // namespace partload::store
