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

// Some servers, and the tables and views that matter on them, as db.name.
struct Scope {
  std::set<std::string> endpoints;
  std::set<std::string> names;
  bool healthy = true;
};

Scope ScopeOf(const Discovery& source, const ViewGraph& graph) {
  Scope scope{.endpoints = {source.entry.endpoint}};
  const auto add = [&](const Layout& layout, const std::vector<Shard>& shards) {
    for (const Table* table : {&layout.target, &layout.local}) {
      scope.names.insert(table->database + "." + table->name);
      scope.names.insert(table->views.begin(), table->views.end());
    }
    for (const Shard& shard : shards) {
      for (const Replica& replica : shard.replicas) {
        scope.healthy &= replica.problem.empty();
        scope.endpoints.insert(replica.endpoint);
      }
    }
  };
  add(source.layout, source.shards);
  for (const FedTable& table : graph.fed) add(table.layout, table.placement.shards);
  return scope;
}

// For each server, rows of a name and its state. Those of the clusters have no name.
using States = std::map<std::string, std::vector<Row>>;

// Before the graph is known, it reads the databases of the scope's names, where the rest of the
// graph usually is. Empty unless all is healthy.
States ReadStates(const Servers& servers, const Discovery& source, const Scope& scope, bool known) {
  constexpr int kMostGuessedTables = 200;
  if (!scope.healthy) return {};
  std::set<std::string> databases;
  std::vector<std::string> names;
  for (const std::string& name : scope.names) {
    // Either may have a dot of its own.
    for (size_t dot = name.find('.'); dot != name.npos; dot = name.find('.', dot + 1))
      databases.insert(SqlString(name.substr(0, dot)));
    names.push_back(SqlString(name));
  }
  const auto select = [&](const char* state, const char* table, const char* name) {
    const std::string full_name = fmt::format("concat(database, '.', {})", name);
    return fmt::format("SELECT {}, toString(({})) FROM system.{} WHERE database IN ({}) {}",
                       full_name, state, table, Join({databases.begin(), databases.end()}, ", "),
                       known ? fmt::format("AND {} IN ({})", full_name, Join(names, ", "))
                             : fmt::format("LIMIT {}", kMostGuessedTables));
  };
  const std::string sql = fmt::format(
      "{} UNION ALL {} UNION ALL SELECT '', toString((cluster, shard_num, shard_weight, "
      "replica_num, host_name, port{})) FROM system.clusters",
      select("uuid, create_table_query, dependencies_database, dependencies_table, version(), "
             "timezone()",
             "tables", "name"),
      select("is_readonly, is_session_expired", "replicas", "table"),
      source.knows_internal_replication ? ", internal_replication" : "");
  States states;
  for (const std::string& endpoint : scope.endpoints) states[endpoint];
  try {
    InParallel(states.size(), [&](size_t i) {
      auto& [endpoint, rows] = *std::next(states.begin(), static_cast<ptrdiff_t>(i));
      rows = servers.Connect(endpoint).Select(sql);
      std::ranges::sort(rows);
    });
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInterrupted) throw;
    return {};  // Discovery will say what is wrong.
  }
  return states;
}

// Changes whenever DiscoverViews() would find a change that matters. Empty unless all is healthy,
// and `states` has every name of the scope.
std::string FingerprintOf(const States& states, const Discovery& source, const Scope& scope) {
  if (states.empty() || !scope.healthy) return "";
  std::string text = source.entry.endpoint + " " + source.layout.session_zone();
  std::set<std::string> unseen = scope.names;
  for (const auto& [endpoint, rows] : states) {
    text += "\n" + endpoint;
    for (const Row& row : rows) {
      if (row[0].empty() || scope.names.contains(row[0])) text += row[0] + row[1];
      unseen.erase(row[0]);
    }
  }
  return unseen.empty() ? Fingerprint(text) : "";
}

}  // namespace

ViewGraph DiscoverViews(const Servers& servers, const Discovery& source) {
  try {
    return GraphWalk(servers.ForOneLook(), source).Run();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCheck && error.kind() != ErrorKind::kOther) throw;
    return {.refusal = error};
  }
}

ViewGraph ViewGraphCache::Get(const Servers& servers, const Discovery& source) {
  const std::lock_guard lock(mutex_);
  const Scope scope = ScopeOf(source, known_);
  const bool has_views = !source.layout.target.views.empty() || !source.layout.local.views.empty();
  const States states =
      has_views ? ReadStates(servers, source, scope, !known_.fed.empty()) : States();
  if (state_.empty() || FingerprintOf(states, source, scope) != state_) {
    known_ = DiscoverViews(servers, source);
    state_ = known_.fed.empty() ? "" : FingerprintOf(states, source, ScopeOf(source, known_));
  }
  return known_;
}

}  // namespace partload::cluster
