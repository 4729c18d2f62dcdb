#include "cluster/view_graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <map>
#include <set>

#include "base/parallel.h"
#include "base/quote.h"
#include "base/text.h"
#include "cluster/view_targets.h"
#include "model/release.h"

namespace partload::cluster {
namespace {

constexpr size_t kMostFedTables = 100;
// The engine cannot be told to evaluate a SELECT as an earlier release would.
constexpr Release kOldestWithViews{22, 8};

class GraphWalk {
 public:
  GraphWalk(const Servers& servers, const Discovery& source) : servers_(servers), source_(source) {}

  ViewGraph Run() {
    const Layout& layout = source_.layout;
    if (layout.target.distributed()) {
      const Shard entry{.replicas = {source_.entry}};
      Follow({.table = layout.target, .shards = {entry}, .before_sharding = true}, "entry");
    }
    Follow({.table = layout.local, .shards = source_.shards}, "shards");
    return {views_, {fed_.begin(), fed_.end()}};
  }

 private:
  // `place` names the servers that `source` is on.
  void Follow(ViewSource source, const std::string& place) {
    const std::string name = source.table.database + "." + source.table.name;
    path_.push_back(name);
    for (const std::string& view :
         std::set<std::string>(source.table.views.begin(), source.table.views.end())) {
      std::vector<ViewTarget> targets;
      try {
        targets = TargetsOf(servers_, source_.layout, source, view);
        for (const ViewTarget& target : targets) Admit(source, target);
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kCheck && error.kind() != ErrorKind::kOther) throw;
        throw error.Within("cannot feed the view " + view);
      }
      for (ViewTarget& target : targets) Add(source, place, std::move(target));
    }
    path_.pop_back();
  }

  void Admit(const ViewSource& source, const ViewTarget& target) const {
    const auto refuse = [](const std::string& why) { throw Error(ErrorKind::kCheck, why); };
    const Layout& layout = target.table.layout;
    if (Release::Of(source_.layout.version) < kOldestWithViews) {
      refuse(fmt::format("that needs ClickHouse {}.{} or later", kOldestWithViews.year,
                         kOldestWithViews.month));
    }
    if (std::ranges::count(path_, layout.local.database + "." + layout.local.name) > 0)
      refuse("its rows would come back to " + target.table.label);
    if (started_.size() >= kMostFedTables)
      refuse(fmt::format("the views lead to more than {} tables", kMostFedTables));
    if (!source.before_sharding || layout.target.distributed()) return;
    if (!source.key.empty()) {
      refuse("it reads a Distributed table that another view feeds, and writes to a local one");
    }
    if (source_.entry.balanced) {
      refuse("it writes on the server that takes the INSERT, and --host leads to several");
    }
  }

  void Add(const ViewSource& source, const std::string& place, ViewTarget target) {
    FedTable& table = target.table;
    const Layout& layout = table.layout;
    const std::string name = layout.target.database + "." + layout.target.name;
    table.key = layout.target.distributed() ? name : fmt::format("{} on {}", name, place);
    const bool on_same_servers =
        !layout.target.distributed() && table.placement.shards.size() == source.shards.size();
    target.view.source = source.key;
    target.view.target = table.key;
    views_.push_back(std::move(target.view));
    if (!started_.insert(table.key).second) return;
    if (layout.target.distributed()) {
      Follow({table.key, layout.target, source.shards, true}, place);
    }
    Follow({table.key, layout.local, table.placement.shards}, on_same_servers ? place : table.key);
    fed_.push_front(std::move(table));
  }

  const Servers& servers_;
  const Discovery& source_;
  std::vector<View> views_;
  std::list<FedTable> fed_;
  std::set<std::string> started_;  // Keys.
  std::vector<std::string> path_;  // The tables that rows have passed on their way here.
};

// Changes whenever DiscoverViews() would find a change that matters. Empty unless all is healthy.
std::string StateOfGraph(const Servers& servers, const Discovery& source, const ViewGraph& known) {
  std::set<std::string> endpoints = {source.entry.endpoint};
  std::set<std::string> names;
  bool healthy = !known.fed.empty();
  const auto add = [&](const Layout& layout, const std::vector<Shard>& shards) {
    for (const Table* table : {&layout.target, &layout.local})
      names.insert(SqlString(table->database + "." + table->name));
    for (const Shard& shard : shards) {
      for (const Replica& replica : shard.replicas) {
        healthy &= replica.problem.empty();
        endpoints.insert(replica.endpoint);
      }
    }
  };
  add(source.layout, source.shards);
  for (const FedTable& table : known.fed) add(table.layout, table.placement.shards);
  for (const View& view : known.views) names.insert(SqlString(view.name));
  if (!healthy) return "";

  const std::string sql = fmt::format(
      "SELECT toString((uuid, create_table_query, dependencies_database, dependencies_table, "
      "version(), timezone())) FROM system.tables WHERE concat(database, '.', name) IN ({0}) "
      "UNION ALL SELECT toString((database, table, is_readonly, is_session_expired)) "
      "FROM system.replicas WHERE concat(database, '.', table) IN ({0}) "
      "UNION ALL SELECT toString((cluster, shard_num, shard_weight, replica_num, host_name, "
      "port{1})) FROM system.clusters",
      Join({names.begin(), names.end()}, ", "),
      source.knows_internal_replication ? ", internal_replication" : "");
  std::vector<std::string> states(endpoints.begin(), endpoints.end());
  try {
    InParallel(states.size(), [&](size_t i) {
      std::vector<Row> rows = servers.Connect(states[i]).Select(sql);
      std::ranges::sort(rows);
      for (const Row& row : rows) states[i] += row[0];
    });
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInterrupted) throw;
    return "";  // Discovery will say what is wrong.
  }
  states.push_back(source.entry.endpoint + " " + source.layout.session_zone());
  return Fingerprint(Join(states, "\n"));
}

}  // namespace

ViewGraph DiscoverViews(const Servers& servers, const Discovery& source) {
  try {
    return GraphWalk(servers, source).Run();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCheck && error.kind() != ErrorKind::kOther) throw;
    return {.refusal = error};
  }
}

ViewGraph ViewGraphCache::Get(const Discovery& source) {
  const std::lock_guard lock(mutex_);
  const std::string state = StateOfGraph(servers_, source, known_);
  if (state.empty() || state != state_) {
    known_ = DiscoverViews(servers_, source);
    state_ = state;
  }
  return known_;
}

}  // namespace partload::cluster
