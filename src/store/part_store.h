// A way to get parts to a replica. Each is one class, and one line of the list in stores.cc.
// tests/test_ship.py is the contract that all of them pass.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/retry.h"
#include "model/check.h"
#include "model/manifest.h"
#include "model/plan.h"
#include "store/contents.h"
#include "store/shell/nodes.h"

namespace partload::store {

// Whether that server lists a directory of this name in the table's detached/, or nothing if it
// cannot tell. It proves that a folder is the server's own, and not another with the same path.
using ServerSees = std::function<std::optional<bool>(const Replica&, const std::string& name)>;

// One part to copy.
struct Item {
  std::string name;    // Its staged name.
  std::string source;  // Its local directory; or, if it was sent, its name on the Uplink.
  const Contents* contents;
  const BuiltPart* part = nullptr;
};

// Some parts for one replica.
struct Shipment {
  const Plan& plan;
  Nodes& nodes;
  const Replica& replica;
  const std::vector<Item>& items;
  bool only_copy;             // No other replica gets them, so the sources may be used up.
  uint64_t bytes_per_second;  // 0 for no limit.
  const Notify& notify;
  // By item's name. A store that keeps parts in staging tables fills it.
  std::map<std::string, std::string>* staging_tables = nullptr;
};

// The precheck of one replica.
struct StoreCheck {
  const Plan& plan;
  Nodes& nodes;
  const Replica& replica;
  const ServerSees& server_sees;
  bool named;  // The user named this store, as opposed to "auto".
};

// What a precheck found.
struct Finding {
  std::optional<Check> failure;
  std::string disk;  // Equal for replicas that share a file system. Empty for object storage.
  uint64_t free_bytes = 0;
  uint64_t total_bytes = 0;

  static Finding Failure(std::string id, std::string message, std::string fix) {
    return {Check{std::move(id), Check::Level::kFail, std::move(message), std::move(fix)}};
  }
};

// It has no state, and any thread may call it.
class PartStore {
 public:
  virtual ~PartStore() = default;

  // Its value of --copy-method.
  virtual std::string name() const = 0;
  // For messages, such as "tar over SSH".
  virtual std::string description() const = 0;
  virtual bool uses_ssh() const { return false; }

  // Asks for the form of part that it needs.
  virtual void Shape(BuildOptions& /*build*/) const {}
  // So many bytes of parts are worth waiting for, because each delivery is costly.
  virtual uint64_t worthwhile_bytes() const { return 0; }
  // Whether an Uplink can take its place for the parts that partload writes itself.
  virtual bool takes_uplink() const { return false; }

  // Whether this process can use it for that replica at all.
  virtual bool Reaches(Nodes& /*nodes*/, const Replica& /*replica*/) const { return true; }

  // Tries all that Deliver() needs, and leaves nothing behind.
  virtual Finding Examine(const StoreCheck& check) const = 0;

  // When it returns, the replica has each part under its staged name: whole, verified and synced.
  // A staged name never holds anything else, and one that exists is never replaced. Retries and
  // throws as Shipper::Ship() says. A part in a staging table is whole and verified too, but only
  // as durable as the server makes it.
  virtual void Deliver(const Shipment& shipment) const = 0;
};

}  // namespace partload::store
