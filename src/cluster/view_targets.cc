#include "cluster/view_targets.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "base/error.h"
#include "base/parallel.h"
#include "base/quote.h"
#include "base/text.h"
#include "cluster/describe.h"
#include "cluster/discover.h"
#include "model/definition.h"
#include "model/view_definition.h"

namespace partload::cluster {
namespace {

// What one replica of the source says of the view and its target.
struct Sighting {
  size_t shard = 0;  // An index.
  Replica replica;   // The source's. It has a `problem` if it gave no answer.
  ViewDefinition view;
  Description target;

  bool answered() const { return replica.problem.empty(); }
};

[[noreturn]] void RefuseView(const std::string& why) { throw Error(ErrorKind::kCheck, why); }

// A condition on system.tables that spares the server a look at all its tables. The database and
// the table of db.name may each have dots.
std::string IsAnyNamed(const std::vector<std::string>& full_names) {
  std::set<std::string> databases;
  std::set<std::string> names;
  for (const std::string& full_name : full_names) {
    for (size_t dot = full_name.find('.'); dot != full_name.npos;
         dot = full_name.find('.', dot + 1)) {
      databases.insert(SqlString(full_name.substr(0, dot)));
      names.insert(SqlString(full_name.substr(dot + 1)));
    }
  }
  return fmt::format("database IN ({}) AND name IN ({})",
                     Join({databases.begin(), databases.end()}, ", "),
                     Join({names.begin(), names.end()}, ", "));
}

// One query serves all the views of a table.
void AskAboutView(Client& client, const Table& source, const std::string& name,
                  Sighting& sighting) {
  std::vector<Record> rows = client.SelectRecordsOnce(fmt::format(
      "SELECT database, name, engine, create_table_query, toString(uuid) AS id, "
      "length(dependencies_table) AS readers, empty(uuid) AS lacks_id FROM system.tables WHERE {}",
      IsAnyNamed(source.views)));
  std::erase_if(rows, [&](const Record& row) {
    return row.Text("database") + "." + row.Text("name") != name;
  });
  if (rows.size() != 1 || rows[0].Text("create_table_query").empty()) {
    throw Error(ErrorKind::kCheck,
                fmt::format("{} lacks it, or the user may not read it there", client.endpoint()),
                fmt::format("create it on every server, and GRANT SHOW ON {} to the user", name));
  }
  const Record& row = rows[0];
  const std::optional<ViewDefinition> view = ViewDefinition::Parse(row.Text("create_table_query"));
  if (row.Text("engine") != "MaterializedView" || !view)
    RefuseView("it is a " + row.Text("engine"));
  sighting.view = *view;
  if (view->refreshable) return;
  if (row.Number("readers") != 0) RefuseView("another view reads it, and not its table");
  const std::string inner =
      row.Number("lacks_id") != 0 ? ".inner." + view->name : ".inner_id." + row.Text("id");
  sighting.target = view->to_name.empty() ? Describe(client, view->database, inner)
                                          : Describe(client, view->to_database, view->to_name);
}

std::vector<Sighting> SightingsOf(const Servers& servers, const ViewSource& source,
                                  const std::string& view) {
  std::vector<Sighting> sightings;
  for (size_t shard = 0; shard < source.shards.size(); ++shard) {
    for (const Replica& replica : source.shards[shard].replicas)
      sightings.push_back({shard, replica});
  }
  InParallel(sightings.size(), [&](size_t i) {
    if (!sightings[i].answered()) return;
    try {
      Client client = servers.Connect(sightings[i].replica.endpoint);
      AskAboutView(client, source.table, view, sightings[i]);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kTemporary) throw;
      sightings[i].replica.problem = error.message();
    }
  });
  return sightings;
}

void RequireAgreement(const Sighting& first, const Sighting& other) {
  const std::string places = first.replica.endpoint + " and on " + other.replica.endpoint;
  if (other.view != first.view) RefuseView("it is defined differently on " + places);
  if (!first.view.refreshable &&
      !TakeSameParts(first.target.table.create_query, other.target.table.create_query,
                     first.replica.version == other.replica.version)) {
    RefuseView("its table is defined differently on " + places);
  }
}

// An INSERT then goes to every replica, and each of them runs the view.
bool FansOut(const Shard& shard) {
  return !shard.internal_replication && shard.replicas.size() > 1;
}

// Each server sends the view's rows to the cluster as it knows it.
void RequireOneCluster(const Servers& servers, const std::vector<Sighting>& sightings) {
  std::optional<std::vector<Row>> members;
  std::map<Row, std::string> claimed;  // Which server takes a member for itself.
  for (const Sighting& each : sightings) {
    if (!each.answered()) continue;
    Client client = servers.Connect(each.replica.endpoint);
    std::vector<Row> rows = client.Select(
        "SELECT shard_num, shard_weight, host_name, port, is_local FROM system.clusters WHERE "
        "cluster = " +
        SqlString(ClusterNameOf(client, each.target.table)) + " ORDER BY shard_num, replica_num");
    bool agrees = true;
    for (Row& row : rows) {
      const bool is_local = row.back() == "1";
      row.pop_back();
      if (is_local)
        agrees &= claimed.emplace(row, client.endpoint()).first->second == client.endpoint();
    }
    if (!members) members = rows;
    if (!agrees || rows != *members)
      RefuseView("its Distributed table leads to other servers from " + client.endpoint());
  }
}

ViewTarget DistributedTarget(const Servers& servers, const ViewSource& source,
                             const std::vector<Sighting>& sightings, const Sighting& first) {
  RequireOneCluster(servers, sightings);
  const Table& table = first.target.table;
  Discovery found = DiscoverAt(servers, first.replica.endpoint, table.database, table.name);
  if (!found.disagreement.empty()) RefuseView(found.disagreement);
  return {{.shards = std::vector<int>(source.before_sharding ? 1 : source.shards.size(), 1)},
          {.layout = std::move(found.layout), .placement = {std::move(found.shards)}}};
}

Replica ReplicaOfTarget(const Sighting& sighting, const Table& table, bool fans_out) {
  Replica replica = sighting.target.replica;
  if (!sighting.answered() || sighting.target.table.name != table.name) {
    if (sighting.answered() && fans_out && !table.replicated())
      RefuseView("its inner table has another name on each replica; create it ON CLUSTER");
    replica = {.endpoint = sighting.replica.endpoint,
               .database = table.database,
               .problem = sighting.answered() ? "the view's inner table has another name there"
                                              : sighting.replica.problem};
  }
  replica.host = sighting.replica.host;
  replica.native_port = sighting.replica.native_port;
  return replica;
}

std::vector<ViewTarget> LocalTargets(const ViewSource& source,
                                     const std::vector<Sighting>& sightings,
                                     const Sighting& first) {
  std::vector<ViewTarget> targets;
  for (size_t index = 0; index < source.shards.size(); ++index) {
    const auto answer = std::ranges::find_if(
        sightings, [&](const Sighting& each) { return each.shard == index && each.answered(); });
    const Description& described = answer == sightings.end() ? first.target : answer->target;
    auto target = std::ranges::find(targets, described.table.name, [](const ViewTarget& each) {
      return each.table.layout.local.name;
    });
    if (target == targets.end()) {
      const Layout layout{.local = described.table,
                          .storage_policy = described.storage_policy,
                          .volumes = described.volumes};
      target = targets.insert(
          targets.end(), {{.shards = std::vector<int>(source.shards.size())}, {.layout = layout}});
    }
    Layout& layout = target->table.layout;
    std::vector<Shard>& shards = target->table.placement.shards;
    const Shard& beside = source.shards[index];
    shards.push_back(
        {static_cast<int>(shards.size()) + 1, beside.weight, beside.internal_replication});
    target->view.shards[index] = shards.back().number;
    for (const Sighting& each : sightings) {
      if (each.shard != index) continue;
      shards.back().replicas.push_back(ReplicaOfTarget(each, layout.local, FansOut(beside)));
      for (const std::string& view : each.target.table.views) {
        if (std::ranges::count(layout.local.views, view) == 0) layout.local.views.push_back(view);
      }
    }
    layout.target = layout.local;
    layout.shards = TraitsOf(shards);
  }
  return targets;
}

}  // namespace

std::vector<ViewTarget> TargetsOf(const Servers& servers, const Layout& root,
                                  const ViewSource& source, const std::string& view) {
  const std::vector<Sighting> sightings = SightingsOf(servers, source, view);
  const auto first = std::ranges::find_if(sightings, &Sighting::answered);
  if (first == sightings.end()) throw Error(ErrorKind::kTemporary, sightings.at(0).replica.problem);
  for (const Sighting& each : sightings) {
    if (each.answered()) RequireAgreement(*first, each);
  }
  if (first->view.refreshable) return {};
  const Table& table = first->target.table;
  if (!source.before_sharding && std::ranges::any_of(source.shards, FansOut) &&
      (table.distributed() || table.replicated() != source.table.replicated())) {
    RefuseView(
        "the cluster has no internal_replication, so every replica would write the view's rows "
        "to " +
        table.name);
  }
  std::vector<ViewTarget> targets =
      table.distributed() ? std::vector{DistributedTarget(servers, source, sightings, *first)}
                          : LocalTargets(source, sightings, *first);
  for (ViewTarget& target : targets) {
    target.view.name = view;
    target.view.select = first->view.select;
    target.view.before_sharding = source.before_sharding;
    target.table.label = first->view.to_name.empty() ? view : table.database + "." + table.name;
    Layout& layout = target.table.layout;
    layout.version = root.version;
    layout.time_zone = root.time_zone;
    layout.settings = root.settings;
  }
  return targets;
}

}  // namespace partload::cluster
