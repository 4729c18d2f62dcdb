#include "precheck/server.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/units.h"

namespace partload::precheck {

Check CheckServer(const placement::Draft& draft) {
  const Layout& layout = draft.discovery.layout;
  size_t replicas = 0;
  for (const Shard& shard : draft.discovery.shards)
    replicas = std::max(replicas, shard.replicas.size());
  std::string message = layout.version;
  if (!layout.cluster.empty()) message += ", cluster " + layout.cluster;
  message += fmt::format(", {} x {}", FormatCount(layout.shards.size(), "shard"),
                         FormatCount(replicas, "replica"));
  if (!draft.why_through_target.empty()) {
    message += "; inserting through the Distributed table, since " + draft.why_through_target;
  }
  return {"server", Check::Level::kOk, message};
}

}  // namespace partload::precheck
