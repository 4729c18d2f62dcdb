#include "cluster/discovery_cache.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/parallel.h"
#include "base/quote.h"
#include "base/text.h"

namespace partload::cluster {
namespace {

struct StateQuery {
  std::string endpoint;
  std::vector<std::string> selects;  // Each gives one column of text.
};

StateQuery TableState(const Replica& replica, const Table& table) {
  const std::string where = "WHERE database = " + SqlString(replica.database);
  StateQuery query{replica.endpoint};
  query.selects.push_back(fmt::format(
      "SELECT toString(({}, create_table_query, dependencies_database, dependencies_table, "
      "version(), timezone())) FROM system.tables {} AND name = {}",
      replica.table_id.starts_with("uuid:") ? "uuid" : "metadata_modification_time", where,
      SqlString(table.name)));
  if (table.replicated()) {
    query.selects.push_back(fmt::format(
        "SELECT toString((is_readonly, is_session_expired)) FROM system.replicas {} AND table = {}",
        where, SqlString(table.name)));
  }
  return query;
}

StateQuery EntryState(const Discovery& known) {
  StateQuery query = TableState(known.entry, known.layout.target);
  query.selects.emplace_back("SELECT toString((name, value)) FROM system.settings WHERE changed");
  if (!known.layout.cluster.empty()) {
    query.selects.push_back(
        fmt::format("SELECT toString((shard_num, shard_weight, replica_num, host_name, port{})) "
                    "FROM system.clusters WHERE cluster = {}",
                    known.knows_internal_replication ? ", internal_replication" : "",
                    SqlString(known.layout.cluster)));
  }
  return query;
}

// Changes whenever Discover() would find a change that matters. Empty unless all is healthy.
std::string StateOfServers(const Servers& servers, const Discovery& known) {
  std::vector<StateQuery> queries = {EntryState(known)};
  for (const Shard& shard : known.shards) {
    for (const Replica& replica : shard.replicas) {
      if (!replica.problem.empty()) return "";
      queries.push_back(TableState(replica, known.layout.local));
    }
  }
  std::vector<std::string> states(queries.size());
  try {
    InParallel(queries.size(), [&](size_t i) {
      std::vector<Row> rows =
          servers.Connect(queries[i].endpoint).Select(Join(queries[i].selects, " UNION ALL "));
      std::ranges::sort(rows);
      for (const Row& row : rows) states[i] += row[0];
    });
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInterrupted) throw;
    return "";  // Discovery will say what is wrong.
  }
  return Fingerprint(Join(states, "\n"));
}

}  // namespace

Discovery DiscoveryCache::Get(const Servers& servers) {
  const std::lock_guard lock(mutex_);
  // The state serves only the next look, and a batch job takes no more than two.
  const std::string state = ++looks_ > 2 && known_ ? StateOfServers(servers, *known_) : "";
  if (state.empty() || state != state_) {
    known_ = Discover(servers, database_, table_, known_ ? &known_->entry : nullptr);
    state_ = state;
  }
  return *known_;
}

}  // namespace partload::cluster
