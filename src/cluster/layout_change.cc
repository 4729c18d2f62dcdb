#include "cluster/layout_change.h"

#include <fmt/core.h>

#include <algorithm>

#include "cluster/table_id.h"
#include "model/definition.h"

namespace partload::cluster {
namespace {

std::optional<std::string> TableChange(const Layout& before, const Layout& now) {
  for (const auto table : {&Layout::target, &Layout::local}) {
    const Table& was = before.*table;
    const Table& is = now.*table;
    // Another server may print the same table with its own Keeper path.
    if (is.create_query.empty() || was.columns != is.columns ||
        !TakeSameParts(was.create_query, is.create_query, before.version == now.version)) {
      return fmt::format("the definition of {}.{} has changed", was.database, was.name);
    }
    if (!std::ranges::all_of(is.views, [&](const std::string& view) {
          return std::ranges::count(was.views, view) > 0;
        })) {
      return fmt::format("{}.{} has a new materialized view", was.database, was.name);
    }
  }
  if (before.time_zone != now.time_zone) return "the server's time zone has changed";
  if (before.session_zone() != now.session_zone()) return "the user's session_timezone has changed";
  return std::nullopt;
}

std::optional<std::string> ShardChange(const Placement& before, const Placement& now) {
  if (before.shards.size() != now.shards.size()) return "the number of shards has changed";
  for (size_t s = 0; s < now.shards.size(); ++s) {
    const Shard& was = before.shards[s];
    const Shard& is = now.shards[s];
    const auto same_server = [](const Replica& a, const Replica& b) {
      return a.native_port == b.native_port && (a.native_port == 0 || a.host == b.host);
    };
    if (was.weight != is.weight || was.internal_replication != is.internal_replication ||
        !std::ranges::equal(was.replicas, is.replicas, same_server)) {
      return fmt::format("the weight or the replicas of shard {} have changed", is.number);
    }
    for (size_t r = 0; r < is.replicas.size(); ++r) {
      const Replica& old = was.replicas[r];
      const Replica& current = is.replicas[r];
      if (old.table_id.empty() || current.table_id.empty()) continue;
      if (!SameTable(old, current)) {
        return fmt::format("the table on {} was dropped and created again", current.endpoint);
      }
      if (old.metadata_version != current.metadata_version) {
        return fmt::format("the table on {} was altered", current.endpoint);
      }
    }
  }
  return std::nullopt;
}

std::optional<std::string> ViewChange(const std::vector<View>& before,
                                      const std::vector<View>& now) {
  for (const View& view : now) {
    if (std::ranges::count(before, view) > 0) continue;
    const bool known = std::ranges::count(before, view.name, &View::name) > 0;
    return fmt::format("the view {} has been {}", view.name, known ? "altered" : "added");
  }
  for (const View& view : before) {
    if (std::ranges::count(now, view) == 0)
      return fmt::format("the view {} has been dropped or altered", view.name);
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> LayoutChange(const Plan& before, const Plan& now) {
  if (auto change = TableChange(before.recipe.layout, now.recipe.layout)) return change;
  if (auto change = ShardChange(before.placement, now.placement)) return change;
  if (auto change = ViewChange(before.recipe.views, now.recipe.views)) return change;
  for (const FedTable& was : before.fed) {
    const auto is = std::ranges::find(now.fed, was.key, &FedTable::key);
    if (is == now.fed.end()) return was.label + " is no longer fed";
    if (auto change = TableChange(was.layout, is->layout)) return change;
    if (auto change = ShardChange(was.placement, is->placement)) return was.label + ": " + *change;
  }
  return std::nullopt;
}

}  // namespace partload::cluster
