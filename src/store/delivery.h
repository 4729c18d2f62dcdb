// One try at putting some parts into one detached/ folder.
//
// The parts go to an inbox, a helper directory that no other try shares, and get their staged names
// only once they are verified and synced. So a staged name always holds a whole part, and a try
// that lives on after its connection was cut cannot damage a later one.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/error.h"
#include "model/options.h"
#include "store/contents.h"
#include "store/part_store.h"
#include "store/shell/detached.h"

namespace partload::store {

struct Delivery {
  std::vector<Item> items;
  uint64_t bytes = 0;
  std::string host;      // For messages.
  std::string detached;  // As the node sees it.
  std::string inbox;     // A name in `detached`.
  uint64_t bytes_per_second = 0;
  int64_t keep_free_bytes = -1;
  uint64_t server_keeps_free = 0;
};

// A temporary failure that another try, made at once, would only repeat.
struct FinalError : Error {
  explicit FinalError(const Error& error) : Error(error) {}
};

// The copy has other bytes than were sent.
struct DamagedCopy : Error {
  explicit DamagedCopy(const Error& error) : Error(error) {}
};

// Of the shipment's items, and without an inbox. `node` holds the replica's folder.
Delivery DeliveryOf(const Shipment& shipment, Node& node);
// A helper directory of the part or the attempt that has this staged name.
std::string NewInboxName(const std::string& staged_name);

// Calls `attempt` until it succeeds or throws a FinalError, or the retries run out.
void RetryCopying(const Shipment& shipment, const std::function<void()>& attempt);

// The same, each time with a new inbox.
void DeliverWithRetries(const Shipment& shipment, Node& node,
                        const std::function<void(const Delivery&)>& attempt);

// The free space that we leave to the server: by default a twentieth of its disk, up to 4 GiB; and
// never less than the server itself keeps free.
constexpr uint64_t kFloorDivisor = 20;
constexpr uint64_t kHighestFloorBytes = 4 * kGiB;
uint64_t FloorBytes(int64_t keep_free_bytes, uint64_t server_keeps_free, uint64_t total_bytes);

FinalError NoRoom(const Delivery& delivery, Detached::Space space);
DamagedCopy Damaged(const Delivery& delivery, const std::string& path);

}  // namespace partload::store
