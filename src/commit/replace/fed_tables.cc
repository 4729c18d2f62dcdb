#include "commit/replace/fed_tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/sql_lexer.h"
#include "cluster/grants.h"
#include "commit/replace/correspondence.h"
#include "model/definition.h"
#include "model/view_definition.h"

namespace partload::commit {
namespace {

// A view on this server, other than the plan's, that writes to the table or to one over it.
std::string OtherFeeder(cluster::Client& client, const Plan& plan, const FedTable& fed) {
  const Table& table = fed.layout.local;
  const std::vector<cluster::Row> rows = client.Select(
      "SELECT engine, database, name, create_table_query FROM system.tables "
      "WHERE engine IN ('MaterializedView', 'Distributed', 'Buffer')");
  std::set<std::string> ways = {table.database + "." + table.name};
  for (const cluster::Row& row : rows) {
    if (row[0] == "MaterializedView" || row[3].empty()) continue;
    const auto names_it = [&](const std::string& argument) {
      return TokenizeSql(argument).at(0).Value() == table.name;
    };
    if (std::ranges::any_of(Definition::Parse(row[3]).arguments, names_it))
      ways.insert(row[1] + "." + row[2]);
  }
  for (const cluster::Row& row : rows) {
    if (row[0] != "MaterializedView") continue;
    std::string name = row[1] + "." + row[2];
    const auto is_it = [&](const View& view) {
      return view.name == name && view.target == fed.key;
    };
    if (std::ranges::any_of(plan.recipe.views, is_it)) continue;
    const std::optional<ViewDefinition> view = ViewDefinition::Parse(row[3]);
    if (!view || ways.contains(view->to_database + "." + view->to_name)) return name;
  }
  return "";
}

std::string WhyNotThrough(const Plan& plan, const View& view, const FedTable& fed) {
  const Layout source = TablePlan(plan, view.source).value().recipe.layout;
  const Table& table = fed.layout.local;
  if (source.local.discards()) return source.local.name + " is a Null table, without partitions";
  if ((view.before_sharding && source.target.columns != source.local.columns) ||
      fed.layout.target.columns != table.columns ||
      !PartitionsCorrespond(source.local, view.select, table)) {
    return fmt::format("its partitions cannot be shown to match those of {}, through the view {}",
                       source.local.name, view.name);
  }
  if (view.before_sharding && !fed.layout.target.distributed())
    return "its old rows are on whichever servers took the INSERTs";
  for (const Shard& shard : fed.placement.shards) {
    if (!table.replicated() && shard.destinations.size() < shard.replicas.size())
      return "it is not Replicated, so its old rows may be on any replica";
  }
  return "";
}

std::string WhyNotReplaced(const cluster::Servers& servers, const Plan& plan, const FedTable& fed) {
  std::set<std::string> endpoints;
  const auto add_servers = [&](const Placement& placement) {
    for (const Replica* replica : placement.destinations()) endpoints.insert(replica->endpoint);
  };
  add_servers(fed.placement);
  for (const View& view : plan.recipe.views) {
    if (view.target != fed.key) continue;
    if (std::string why = WhyNotThrough(plan, view, fed); !why.empty()) return why;
    add_servers(*FindPlacement(plan, view.source));
  }
  for (const FedTable& other : plan.fed) {
    if (other.key != fed.key && other.layout.local.database == fed.layout.local.database &&
        other.layout.local.name == fed.layout.local.name) {
      return "rows reach it in more than one way";
    }
  }
  for (const std::string& endpoint : endpoints) {
    cluster::Client client = servers.Connect(endpoint);
    if (!cluster::MissingGrants(client, plan.access.server.user, {"SHOW TABLES"}, "*.*").empty())
      return "without SHOW TABLES ON *.*, the user cannot see what else feeds it";
    if (const std::string other = OtherFeeder(client, plan, fed); !other.empty())
      return fmt::format("the view {} may feed it too", other);
  }
  return "";
}

}  // namespace

std::string WhyCannotReplaceFed(const cluster::Servers& servers, const Plan& plan) {
  for (const FedTable& fed : plan.fed) {
    if (!fed.layout.local.engine.ends_with("MergeTree")) continue;
    if (const std::string why = WhyNotReplaced(servers, plan, fed); !why.empty())
      return fmt::format("cannot replace the partitions of {}: {}", fed.label, why);
  }
  if (plan.recipe.layout.local.discards()) return "a Null table has no partitions";
  return "";
}

}  // namespace partload::commit
