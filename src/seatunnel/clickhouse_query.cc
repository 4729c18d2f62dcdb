#include "seatunnel/clickhouse_query.h"

#include <fmt/core.h>

#include <set>

#include "base/quote.h"
#include "base/sql_lexer.h"
#include "base/text.h"
#include "cluster/discover.h"
#include "cluster/endpoint.h"
#include "model/definition.h"
#include "source/folder_columns.h"

namespace partload::seatunnel {
namespace {

std::string QueryOnHost(const ClickhouseSource& source, const std::string& host,
                        const std::string& sql) {
  // The server holds the result back until it is whole: a failure must not pass for its end.
  const std::string url = fmt::format(
      "{}://{}/?default_format=RowBinaryWithNamesAndTypes&wait_end_of_query=1&database={}&query={}",
      source.server.secure ? "https" : "http", host,
      partload::source::PercentEncode(source.database), partload::source::PercentEncode(sql));
  return fmt::format(
      "SELECT * FROM url({}, 'RowBinaryWithNamesAndTypes', "
      "headers('X-ClickHouse-User' = {}, 'X-ClickHouse-Key' = {}))",
      SqlString(url), SqlString(source.server.user), SqlString(source.password));
}

// Each shard of a Distributed table runs the subquery for itself.
std::string PartitionCondition(const ClickhouseSource& source, const std::string& create_query) {
  std::string database = SqlString(source.table_database);
  std::string table = SqlString(source.table);
  if (const Definition definition = Definition::Parse(create_query);
      definition.engine == "Distributed") {
    const auto name = [&](size_t i) {
      return TokenizeSql(definition.arguments.at(i)).at(0).Value();
    };
    database = name(1).empty() ? "currentDatabase()" : SqlString(name(1));
    table = SqlString(name(2));
  }
  std::vector<std::string> partitions;
  partitions.reserve(source.partitions.size());
  for (const std::string& each : source.partitions) partitions.push_back(SqlString(each));
  return fmt::format(
      "_partition_id IN (SELECT partition_id FROM system.parts WHERE database = {} AND table = {} "
      "AND partition IN ({}))",
      database, table, Join(partitions, ", "));
}

// One host for each set of rows that the table has on them.
std::vector<std::string> ShardHosts(const cluster::Servers& servers,
                                    const ClickhouseSource& source) {
  std::vector<std::string> hosts;
  std::set<std::string> seen;
  const std::string is_table = fmt::format(" = {} AND database = {}", SqlString(source.table),
                                           SqlString(source.table_database));
  for (const std::string& host : source.server.hosts) {
    cluster::Client client =
        servers.Connect(cluster::Endpoint::Parse(host, source.server.secure).ToString());
    std::string rows =
        client.SelectValue("SELECT zookeeper_path FROM system.replicas WHERE table" + is_table);
    if (rows.empty()) {
      // One server may be listed under two names. Servers from one image may share their UUID.
      rows = client.profile().release < Release{21, 9}
                 ? client.endpoint()
                 : client.SelectValue(
                       "SELECT toString((serverUUID(), hostName(), data_paths)) FROM system.tables "
                       "WHERE name" +
                       is_table);
    }
    // A host that lacks the table stays, so that reading it fails.
    if (rows.empty() || seen.insert(rows).second) hosts.push_back(client.endpoint());
  }
  return hosts;
}

}  // namespace

std::string QueryFor(const ClickhouseSource& source, const Patience& patience, const Notify& note) {
  const auto filtered = [&](const std::string& sql) {
    return source.filter.empty() ? sql
                                 : fmt::format("SELECT * FROM ({}) WHERE {}", sql, source.filter);
  };
  if (source.server.hosts.size() == 1 && source.partitions.empty())
    return QueryOnHost(source, source.server.hosts[0], filtered(source.sql));

  const cluster::Servers servers(source.server, source.password, patience.timeout);
  cluster::Client client = cluster::ConnectToFirstEntry(servers);
  const std::vector<cluster::Row> found = client.Select(fmt::format(
      "SELECT engine, create_table_query FROM system.tables WHERE database = {} AND name = {}",
      SqlString(source.table_database), SqlString(source.table)));
  if (found.empty() && !source.partitions.empty()) {
    throw Error(ErrorKind::kCheck, fmt::format("{} has no table {}.{}", client.endpoint(),
                                               source.table_database, source.table));
  }
  const std::string sql = filtered(
      source.partitions.empty() ? source.sql
                                : source.sql + " WHERE " + PartitionCondition(source, found[0][1]));
  // A view may stand for a Distributed table, and ClickHouse Cloud's servers share their rows.
  const std::string engine = found.empty() ? "" : found[0][0];
  const bool local = (engine.ends_with("MergeTree") && !engine.starts_with("Shared")) ||
                     engine.ends_with("Log") || engine == "Memory";
  const std::vector<std::string> hosts = local && source.server.hosts.size() > 1
                                             ? ShardHosts(servers, source)
                                             : std::vector{client.endpoint()};
  note(fmt::format("reading from {}{}", Join(hosts, ", "), hosts.size() > 1 ? ", as shards" : ""));
  std::vector<std::string> queries;
  queries.reserve(hosts.size());
  for (const std::string& host : hosts) queries.push_back(QueryOnHost(source, host, sql));
  return Join(queries, " UNION ALL ");
}

}  // namespace partload::seatunnel
