#include "store/delivery.h"

#include <fmt/core.h>

#include <algorithm>
#include <exception>

#include "base/text.h"
#include "model/disks.h"

namespace partload::store {

Delivery DeliveryOf(const Shipment& shipment, Node& node) {
  const Replica& replica = shipment.replica;
  Delivery delivery = {.items = shipment.items,
                       .host = replica.host,
                       .detached = Detached(node, replica.data_path).path(),
                       .bytes_per_second = shipment.bytes_per_second,
                       .keep_free_bytes = shipment.plan.access.ship.keep_free_bytes,
                       .server_keeps_free = ServerKeepsFree(replica)};
  for (const Item& item : delivery.items) delivery.bytes += item.contents->bytes;
  return delivery;
}

std::string NewInboxName(const std::string& staged_name) {
  return fmt::format("{}-in{}", staged_name, RandomHex(8));
}

void RetryCopying(const Shipment& shipment, const std::function<void()>& attempt) {
  std::exception_ptr final_error;
  const RetryPolicy policy = {.retries = shipment.plan.access.patience.retries};
  Retry(policy, "copying to " + shipment.replica.host, shipment.notify, [&] {
    try {
      attempt();
    } catch (const FinalError&) {
      final_error = std::current_exception();
    }
  });
  if (final_error) std::rethrow_exception(final_error);
}

void DeliverWithRetries(const Shipment& shipment, Node& node,
                        const std::function<void(const Delivery&)>& attempt) {
  Delivery delivery = DeliveryOf(shipment, node);
  RetryCopying(shipment, [&] {
    if (!delivery.inbox.empty())
      Detached(node, shipment.replica.data_path).Remove({delivery.inbox});
    delivery.inbox = NewInboxName(delivery.items[0].name);
    attempt(delivery);
  });
}

uint64_t FloorBytes(int64_t keep_free_bytes, uint64_t server_keeps_free, uint64_t total_bytes) {
  const uint64_t ours = keep_free_bytes >= 0
                            ? static_cast<uint64_t>(keep_free_bytes)
                            : std::min(total_bytes / kFloorDivisor, kHighestFloorBytes);
  return std::max(ours, server_keeps_free);
}

FinalError NoRoom(const Delivery& delivery, Detached::Space space) {
  return FinalError(
      {ErrorKind::kTemporary,
       fmt::format("no space on {}: it has {} free, the next parts need {}, and {} must stay free",
                   delivery.host, FormatSize(space.free_bytes), FormatSize(delivery.bytes),
                   FormatSize(FloorBytes(delivery.keep_free_bytes, delivery.server_keeps_free,
                                         space.total_bytes))),
       fmt::format("free space on {}, or lower --keep-free; then run the same command again",
                   delivery.host)});
}

DamagedCopy Damaged(const Delivery& delivery, const std::string& path) {
  return DamagedCopy(
      {ErrorKind::kTemporary,
       fmt::format("the checksum of {} on {} differs from what was sent", path, delivery.host),
       "run the same command again; if it recurs, test that server's disk and memory"});
}

}  // namespace partload::store
