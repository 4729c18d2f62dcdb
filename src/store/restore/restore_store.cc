#include "store/restore/restore_store.h"

#include <fmt/core.h>

#include <set>

#include "base/interrupt.h"
#include "store/delivery.h"
#include "store/restore/restore_check.h"
#include "store/restore/restorer.h"

namespace partload::store {
namespace {

// A failed RESTORE is repeated whole.
constexpr uint64_t kStagingTableBytes = 8 * kGiB;

// How many of the first items go into one staging table.
size_t CountForOneTable(std::span<const Item> items) {
  std::set<std::string> partitions;
  uint64_t bytes = 0;
  for (const Item& item : items) {
    PARTLOAD_CHECK(!item.part->uuid.empty());
    bytes += item.contents->bytes;
    if (!partitions.empty() && bytes > kStagingTableBytes) break;
    if (!partitions.insert(item.part->partition_id).second) break;
  }
  return partitions.size();
}

void RequireRoomToRestore(const Shipment& shipment, Restorer& restorer) {
  const Finding room = restorer.Room();
  uint64_t bytes = 0;
  for (const Item& item : shipment.items) bytes += item.contents->bytes;
  const uint64_t floor = FloorBytes(shipment.plan.access.ship.keep_free_bytes,
                                    restorer.server_keeps_free(), room.total_bytes);
  if (room.disk.empty() || room.free_bytes >= bytes + floor) return;
  throw Error(ErrorKind::kTemporary,
              fmt::format("{} has {} free, needs {} for the next parts, and keeps {} free",
                          shipment.replica.host, FormatSize(room.free_bytes), FormatSize(bytes),
                          FormatSize(floor)),
              "free space there or lower --keep-free, then run the same command again");
}

// Each try has a table of its own, so one that lives on cannot add to a later one's.
std::string FillNewTable(const Shipment& shipment, Restorer& restorer,
                         std::span<const Item> items) {
  const StagingTable table{shipment.replica.database, NewStagingName(items[0].name)};
  try {
    restorer.Create(table);
    restorer.Restore(table, items, shipment.bytes_per_second);
    restorer.Verify(table, items);
    return table.name;
  } catch (const Error& error) {
    try {
      DropStagingTable(restorer.client(), table, false);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // The job's sweep tries again.
    }
    // The precheck has shown that it can work. The server reports a cut or damaged copy variously.
    const bool refused = error.kind() == ErrorKind::kOther && error.server_code() != 0;
    throw refused || error.kind() == ErrorKind::kOutcomeUnknown ? error.As(ErrorKind::kTemporary)
                                                                : error;
  }
}

class RestoringStore final : public PartStore {
 public:
  std::string name() const override { return "restore"; }
  std::string description() const override { return "RESTORE"; }

  // Each takes a staging table, and a dozen statements.
  uint64_t worthwhile_bytes() const override { return 512 * kMiB; }

  void Shape(BuildOptions& build) const override {
    build.part_uuids = true;
    // The server fetches, checks and moves each file by itself. Below about this size, a wide
    // part's many files cost it more than their bytes do.
    build.least_wide_bytes = 32 * kMiB;
  }

  Finding Examine(const StoreCheck& check) const override { return TryRestoring(check); }

  void Deliver(const Shipment& shipment) const override {
    const RetryPolicy policy = {.retries = shipment.plan.access.patience.retries};
    const std::string action = "restore on " + shipment.replica.endpoint;
    Restorer restorer(shipment.plan, shipment.nodes.secrets(), shipment.replica);
    Retry(policy, action, shipment.notify, [&] { RequireRoomToRestore(shipment, restorer); });
    for (std::span<const Item> rest = shipment.items; !rest.empty();) {
      const std::span<const Item> items = rest.first(CountForOneTable(rest));
      std::string table;
      Retry(policy, action, shipment.notify,
            [&] { table = FillNewTable(shipment, restorer, items); });
      for (const Item& item : items) (*shipment.staging_tables)[item.name] = table;
      rest = rest.subspan(items.size());
    }
  }
};

}  // namespace

const PartStore& RestoreStore() {
  static const RestoringStore store;
  return store;
}

}  // namespace partload::store
