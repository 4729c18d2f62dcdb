#include "cluster/create.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/failpoint.h"
#include "base/quote.h"
#include "base/sql_lexer.h"
#include "base/text.h"
#include "cluster/discover.h"

namespace partload::cluster {
namespace {

constexpr std::string_view kLocalSuffix = "_local";

// In backticks only where it needs them.
std::string ShortName(const std::string& name) {
  // These would start something else in a list of columns.
  constexpr std::string_view kKeywords[] = {"index",   "constraint", "projection", "primary",
                                            "foreign", "statistics", "null",       "select"};
  const auto in_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  const bool plain = !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
                     std::ranges::all_of(name, in_word) &&
                     std::ranges::count(kKeywords, Lower(name)) == 0;
  return plain ? name : SqlName(name);
}

std::string FullName(const NewTable& table, std::string_view suffix = "") {
  return (table.database.empty() ? "" : ShortName(table.database) + ".") +
         ShortName(table.name + std::string(suffix));
}

// "a, b" means "(a, b)".
std::string KeyClause(const std::string& key) {
  return SplitSqlList(key).size() > 1 ? "(" + key + ")" : key;
}

bool HasNullableKey(const NewTable& table) {
  const std::string keys = table.shape.order_by + "\n" + table.shape.partition_by;
  return std::ranges::any_of(TokenizeSql(keys), [&](const SqlToken& token) {
    const auto column = std::ranges::find(table.columns, token.Value(), &ColumnDef::name);
    return column != table.columns.end() && Contains(column->type, "Nullable(");
  });
}

// `place` is empty, or an ON CLUSTER clause.
std::string LocalStatement(const NewTable& table, const std::string& engine,
                           const std::string& place = "") {
  const CreateOptions& shape = table.shape;
  std::vector<std::string> lines;
  lines.reserve(table.columns.size());
  for (const ColumnDef& column : table.columns)
    lines.push_back(fmt::format("    {} {}", ShortName(column.name), column.type));
  std::string sql = fmt::format("CREATE TABLE IF NOT EXISTS {}{}\n(\n{}\n)\nENGINE = {}",
                                FullName(table, shape.cluster.empty() ? "" : kLocalSuffix), place,
                                Join(lines, ",\n"), engine);
  if (!shape.partition_by.empty()) sql += "\nPARTITION BY " + KeyClause(shape.partition_by);
  sql += "\nORDER BY " + (shape.order_by.empty() ? "tuple()" : KeyClause(shape.order_by));
  return HasNullableKey(table) ? sql + "\nSETTINGS allow_nullable_key = 1" : sql;
}

std::string DistributedStatement(const NewTable& table, const std::string& place = "") {
  return fmt::format("CREATE TABLE IF NOT EXISTS {}{} AS {}\nENGINE = Distributed({}, {}, {}, {})",
                     FullName(table), place, FullName(table, kLocalSuffix),
                     SqlString(table.shape.cluster),
                     table.database.empty() ? "currentDatabase()" : SqlString(table.database),
                     SqlString(table.name + std::string(kLocalSuffix)),
                     table.shape.shard_by.empty() ? "rand()" : table.shape.shard_by);
}

// The path and the replica's name are written out, since a server need not have macros.
std::string EngineOnNode(const NewTable& table, const ClusterNode& node) {
  if (!node.replicated) return "MergeTree";
  const std::string path = fmt::format("/clickhouse/tables/{}/{}/{}/{}{}", table.shape.cluster,
                                       node.shard, table.database, table.name, kLocalSuffix);
  return fmt::format("ReplicatedMergeTree({}, {})", SqlString(path), SqlString(node.name));
}

std::string Script(const std::vector<std::string>& statements) {
  return Join(statements, ";\n\n") + ";\n";
}

Error CreationError(const Error& error) {
  // A repeat looks for the table first, or has IF NOT EXISTS, and so settles it.
  if (error.kind() == ErrorKind::kOutcomeUnknown) return error.As(ErrorKind::kTemporary);
  if (error.kind() != ErrorKind::kOther) return error;
  return error.Within("cannot create the table").As(ErrorKind::kCheck);
}

void RunCreation(Client& client, const std::string& sql) {
  try {
    client.Execute({.sql = sql, .settings = client.profile().ForDefinitions()});
  } catch (const Error& error) {
    throw CreationError(error);
  }
}

// Asked first, because a user who may create tables need not have the right to create a database.
void CreateDatabase(Client& client, const std::string& database, const std::string& place = "") {
  if (client.Select("SELECT 1 FROM system.databases WHERE name = " + SqlString(database)).empty())
    RunCreation(client, "CREATE DATABASE IF NOT EXISTS " + SqlName(database) + place);
}

std::vector<std::string> ColumnNamesOfLocal(Client& client, const NewTable& table) {
  std::vector<std::string> names;
  for (const Row& row : client.Select(fmt::format(
           "SELECT name FROM system.columns WHERE database = {} AND table = {}",
           SqlString(table.database), SqlString(table.name + std::string(kLocalSuffix))))) {
    names.push_back(row[0]);
  }
  return names;
}

// An earlier run may have stopped half way. Tables that somebody else made are not built upon.
void RefuseStrangers(std::vector<Client>& clients, const NewTable& table) {
  std::vector<std::string> ours;
  ours.reserve(table.columns.size());
  for (const ColumnDef& column : table.columns) ours.push_back(column.name);
  std::string stranger;
  bool missing = false;
  for (Client& client : clients) {
    const std::vector<std::string> names = ColumnNamesOfLocal(client, table);
    missing |= names.empty();
    if (!names.empty() && names != ours) stranger = client.endpoint();
  }
  if (!missing || stranger.empty()) return;
  throw Error(ErrorKind::kCheck,
              fmt::format("{} has {} with other columns, and some nodes lack it", stranger,
                          FullName(table, kLocalSuffix)),
              "create it on those nodes, or choose another name");
}

}  // namespace

TableLookup LookUpTable(const Servers& servers, const std::string& database,
                        const std::string& name) {
  Client client = ConnectToFirstEntry(servers);
  TableLookup lookup{database.empty() ? client.SelectValue("SELECT currentDatabase()") : database};
  lookup.exists =
      !client
           .Select(fmt::format("SELECT 1 FROM system.tables WHERE database = {} AND name = {}",
                               SqlString(lookup.database), SqlString(name)))
           .empty();
  return lookup;
}

std::string ShowCreation(const NewTable& table) {
  if (table.shape.cluster.empty()) return Script({LocalStatement(table, "MergeTree")});
  const std::string place = " ON CLUSTER " + SqlString(table.shape.cluster);
  return Script({LocalStatement(table, "MergeTree", place), DistributedStatement(table, place)});
}

std::string CreateTable(const Servers& servers, const NewTable& table, bool dry_run) {
  Client entry = ConnectToFirstEntry(servers);
  if (table.shape.cluster.empty()) {
    const std::string sql = LocalStatement(table, "MergeTree");
    if (!dry_run) CreateDatabase(entry, table.database);
    if (!dry_run) RunCreation(entry, sql);
    return Script({sql});
  }
  // The entry is last, so that once it has the table, every node does.
  const std::vector<ClusterNode> nodes = FindClusterNodes(servers, entry, table.shape.cluster);
  std::vector<Client> clients;
  clients.reserve(nodes.size());
  for (const ClusterNode& node : nodes) clients.push_back(servers.Connect(node.endpoint));
  RefuseStrangers(clients, table);
  for (size_t i = 0; i < nodes.size() && !dry_run; ++i) {
    CreateDatabase(clients[i], table.database);
    RunCreation(clients[i], LocalStatement(table, EngineOnNode(table, nodes[i])));
    RunCreation(clients[i], DistributedStatement(table));
    Failpoint("create.node");
  }
  return Script(
      {LocalStatement(table, EngineOnNode(table, nodes.back())), DistributedStatement(table)});
}

void CreateTableBy(Client& client, const std::string& database, const std::string& sql) {
  CreateDatabase(client, database, ClusterClauseOf(sql));
  try {
    client.ExecuteVerbatim(sql, database);
  } catch (const Error& error) {
    throw CreationError(error);
  }
}

std::string ClusterClauseOf(const std::string& sql) {
  const std::vector<SqlToken> tokens = TokenizeSql(sql);
  for (size_t i = 0; i + 2 < tokens.size(); ++i) {
    if (tokens[i].Is("ON") && tokens[i + 1].Is("CLUSTER"))
      return " ON CLUSTER " + std::string(tokens[i + 2].text);
  }
  return "";
}

}  // namespace partload::cluster
