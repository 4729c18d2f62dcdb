#include "cluster/discover.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/parallel.h"
#include "base/quote.h"
#include "base/sql_lexer.h"
#include "base/text.h"
#include "cluster/codes.h"
#include "cluster/describe.h"
#include "cluster/endpoint.h"
#include "cluster/table_id.h"
#include "model/definition.h"

namespace partload::cluster {
namespace {

// One row of system.clusters, and what its server said.
struct Member {
  Shard shard;
  std::string host;
  int native_port = 0;
  std::string database;
  std::vector<std::string> endpoints;  // Where it may answer HTTP, likeliest first.
  bool is_entry =
      false;  // The server that answered said so, though the user has another name for it.
  std::optional<Description> description;
  std::string failure;
};

std::vector<Endpoint> Entries(const Servers& servers) {
  std::vector<Endpoint> entries;
  for (const std::string& host : servers.options().hosts) {
    entries.push_back(Endpoint::Parse(host, servers.options().secure));
  }
  PARTLOAD_CHECK(!entries.empty());
  return entries;
}

// Returns what `ask` does for the first entry that answers.
template <typename Ask>
auto AskFirstEntry(const Servers& servers, const Ask& ask) {
  std::vector<std::string> failures;
  std::string hint;
  for (const Endpoint& entry : Entries(servers)) {
    try {
      Client client = servers.Connect(entry.ToString());
      client.ReadProfileAgain();
      return ask(client, entry);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kTemporary) throw;
      failures.push_back(error.message());
      hint = error.hint();
    }
  }
  throw Error(ErrorKind::kTemporary, Join(failures, "; "), hint);
}

Description DescribeOnFirstEntry(const Servers& servers, const std::string& database,
                                 const std::string& table) {
  return AskFirstEntry(servers, [&](Client& client, const Endpoint& entry) {
    Description description = Describe(client, database, table);
    description.replica.host = entry.host;
    return description;
  });
}

// An argument of Distributed(): a name, a string, or a constant expression.
std::string ArgumentValue(Client& client, const std::string& argument) {
  const std::vector<SqlToken> tokens = TokenizeSql(argument);
  return tokens.size() == 1 ? tokens[0].Value() : client.SelectValue("SELECT " + argument);
}

std::string ExpandMacros(Client& client, std::string text) {
  constexpr int kDeepest = 10;  // As in ClickHouse.
  if (!Contains(text, "{")) return text;
  const std::vector<Row> macros = client.Select("SELECT macro, substitution FROM system.macros");
  for (int depth = 0; depth < kDeepest; ++depth) {
    for (const Row& macro : macros) {
      const std::string name = "{" + macro[0] + "}";
      if (const size_t at = text.find(name); at != text.npos)
        text.replace(at, name.size(), macro[1]);
    }
  }
  return text;
}

// system.clusters has no HTTP port.
std::vector<std::string> LikelyEndpoints(const Record& row, const std::vector<Endpoint>& entries) {
  std::vector<std::string> endpoints;
  for (const Endpoint& entry : entries) {
    if (EqualsIgnoringCase(entry.host, row.Text("host_name")) ||
        entry.host == row.Text("host_address")) {
      endpoints.push_back(entry.ToString());
    }
  }
  if (endpoints.empty()) endpoints = {Endpoint{row.Text("host_name"), entries[0].port}.ToString()};
  return endpoints;
}

std::vector<Member> ReadMembers(const Servers& servers, Client& client, const std::string& database,
                                Discovery& discovery) {
  const std::string& cluster = discovery.layout.cluster;
  const std::vector<Record> rows =
      client.SelectRecords("SELECT * FROM system.clusters WHERE cluster = " + SqlString(cluster) +
                           " ORDER BY shard_num, replica_num");
  if (rows.empty()) {
    throw Error(ErrorKind::kCheck,
                fmt::format("{} knows no cluster {}", client.endpoint(), cluster),
                "check remote_servers in the server's configuration");
  }
  discovery.knows_internal_replication = rows[0].Has("internal_replication");
  std::vector<Member> members;
  bool entry_is_named = false;
  for (const Record& row : rows) {
    const std::string own_database = row.Text("default_database");
    members.push_back({.shard = {static_cast<int>(row.Number("shard_num")),
                                 static_cast<uint64_t>(row.Number("shard_weight")),
                                 row.Number("internal_replication") != 0},
                       .host = row.Text("host_name"),
                       .native_port = static_cast<int>(row.Number("port")),
                       .database = database.empty() ? own_database : database,
                       .endpoints = LikelyEndpoints(row, Entries(servers))});
    entry_is_named |= std::ranges::count(members.back().endpoints, client.endpoint()) > 0;
  }
  // Through a forwarded port, the user knows the server by a name that the cluster doesn't.
  const auto is_local = [](const Record& row) { return row.Number("is_local") != 0; };
  if (!entry_is_named && std::ranges::count_if(rows, is_local) == 1) {
    members[std::ranges::find_if(rows, is_local) - rows.begin()].is_entry = true;
  }
  return members;
}

bool SharesHost(const Member& member, const std::vector<Member>& members) {
  return std::ranges::any_of(members, [&](const Member& other) {
    return other.host == member.host && other.native_port != member.native_port;
  });
}

void AskMember(const Servers& servers, const std::string& table, bool shares_host, Member& member) {
  for (const std::string& endpoint : member.endpoints) {
    try {
      Client client = servers.Connect(endpoint);
      if (shares_host &&
          TrySelectValue(client, "SELECT tcpPort()") != std::to_string(member.native_port)) {
        member.failure = fmt::format("no --host entry leads to the server with native port {}",
                                     member.native_port);
        continue;
      }
      member.description = Describe(client, member.database, table);
      return;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInterrupted || error.server_code() == kAccessDenied) throw;
      const bool only_guess = member.endpoints.size() == 1 && !member.is_entry;
      if (error.kind() != ErrorKind::kTemporary && only_guess) throw;
      if (member.failure.empty()) member.failure = error.message();
    }
  }
}

// A Replicated table named directly: the other --host entries that hold it are its replicas.
std::vector<Member> DirectMembers(const Servers& servers, const Description& first) {
  std::vector<Member> members;
  for (const Endpoint& entry : Entries(servers)) {
    Member member{.shard = {.internal_replication = true},
                  .host = entry.host,
                  .database = first.table.database,
                  .endpoints = {entry.ToString()}};
    if (entry.ToString() == first.replica.endpoint) {
      member.description = first;
    } else if (first.table.replicated()) {
      AskMember(servers, first.table.name, false, member);
      if (member.description && member.description->keeper_path != first.keeper_path) continue;
    } else {
      continue;
    }
    members.push_back(std::move(member));
  }
  return members;
}

std::string NameOf(const Member& member) {
  return fmt::format("{} (shard {})", member.endpoints[0], member.shard.number);
}

void AddDefinition(const Member& member, const Member& first, Discovery& discovery) {
  const Description& description = *member.description;
  Layout& layout = discovery.layout;
  if (&member == &first) {
    layout.local = description.table;
    layout.storage_policy = description.storage_policy;
    layout.volumes = description.volumes;
  } else if (!TakeSameParts(layout.local.create_query, description.table.create_query,
                            description.replica.version == first.description->replica.version)) {
    discovery.disagreement = fmt::format("{} is defined differently on {} and on {}",
                                         layout.local.name, NameOf(first), NameOf(member));
  }
  std::ranges::copy(description.shared_ids, std::back_inserter(discovery.shared_ids));
  for (const std::string& view : description.table.views) {
    if (std::ranges::count(layout.local.views, view) == 0) layout.local.views.push_back(view);
  }
}

void AddMembers(const std::vector<Member>& members, Discovery& discovery) {
  std::vector<Shard>& shards = discovery.shards;
  const Member* first = nullptr;
  std::map<std::string, const Member*> by_table;
  for (const Member& member : members) {
    if (shards.empty() || shards.back().number != member.shard.number)
      shards.push_back(member.shard);
    Replica replica{
        .endpoint = member.endpoints[0], .database = member.database, .problem = member.failure};
    if (member.description) {
      replica = member.description->replica;
      if (first == nullptr) first = &member;
      AddDefinition(member, *first, discovery);
      // Else a wrong guess at an HTTP port would put two shards' rows on one server.
      const Member*& other = by_table[replica.endpoint + " " + replica.database];
      if (other != nullptr && other->native_port != member.native_port) {
        throw Error(ErrorKind::kCheck,
                    fmt::format("{} and {} lead to one server", NameOf(*other), NameOf(member)),
                    "list every server's HTTP port in --host");
      }
      other = &member;
    }
    replica.host = member.host;
    replica.native_port = member.native_port;
    shards.back().replicas.push_back(std::move(replica));
  }
}

// The balancer's port may be the one that was guessed for this member. Through it, rows for the
// member's shard would land on any shard.
void DistrustIfBalanced(const Servers& servers, Member& member) {
  if (!member.description) return;
  const std::string endpoint = member.description->replica.endpoint;
  if (TableIdsBehind(servers, endpoint, member.description->table).size() == 1) return;
  member.description.reset();
  member.failure = endpoint + " leads to several servers";
}

void IdentifyEntry(const Servers& servers, const Replica* earlier, Discovery& discovery) {
  Replica& entry = discovery.entry;
  // An endpoint that led to one server, and leads to it again, is not put to the test twice.
  const bool known = earlier != nullptr && !earlier->balanced &&
                     earlier->endpoint == entry.endpoint && earlier->table_id == entry.table_id;
  std::set<std::string> ids;
  if (!known) ids = TableIdsBehind(servers, entry.endpoint, discovery.layout.target);
  ids.insert(entry.table_id);
  entry.balanced = ids.size() > 1;
  for (const std::string& id : ids) {
    discovery.entry_ids.push_back(id);
    const std::string anywhere = TableIdAt(id, "at:" + entry.endpoint);
    if (!anywhere.empty()) discovery.entry_ids.push_back(anywhere);
  }
}

std::vector<Member> ClusterMembers(const Servers& servers, Client& client, Discovery& discovery) {
  Layout& layout = discovery.layout;
  const std::vector<std::string> arguments =
      Definition::Parse(layout.target.create_query).arguments;
  PARTLOAD_CHECK(arguments.size() >= 3);
  layout.cluster = ExpandMacros(client, ArgumentValue(client, arguments[0]));
  layout.local.database = ArgumentValue(client, arguments[1]);
  layout.local.name = ArgumentValue(client, arguments[2]);
  if (arguments.size() > 3) layout.sharding_key = arguments[3];

  std::vector<Member> members = ReadMembers(servers, client, layout.local.database, discovery);
  InParallel(members.size(), [&](size_t i) {
    AskMember(servers, layout.local.name, SharesHost(members[i], members), members[i]);
  });
  for (Member& member : members) {
    if (discovery.entry.balanced) {
      DistrustIfBalanced(servers, member);
    } else if (member.is_entry && !member.description) {
      member.endpoints.push_back(client.endpoint());
      AskMember(servers, layout.local.name, false, member);
    }
  }
  return members;
}

Discovery DiscoverFrom(const Servers& servers, Description target, const Replica* earlier) {
  Discovery discovery{.entry = target.replica};
  Layout& layout = discovery.layout;
  layout.target = target.table;
  layout.version = target.replica.version;
  layout.time_zone = target.replica.time_zone;
  Client client = servers.Connect(target.replica.endpoint);
  layout.settings = client.profile().Changed();
  IdentifyEntry(servers, earlier, discovery);
  if (layout.target.distributed()) {
    AddMembers(ClusterMembers(servers, client, discovery), discovery);
  } else {
    target.replica = discovery.entry;
    AddMembers(DirectMembers(servers, target), discovery);
  }
  layout.shards = TraitsOf(discovery.shards);
  return discovery;
}

}  // namespace

Discovery Discover(const Servers& servers, const std::string& database, const std::string& table,
                   const Replica* earlier) {
  const Servers look = servers.ForOneLook();
  return DiscoverFrom(look, DescribeOnFirstEntry(look, database, table), earlier);
}

Discovery DiscoverAt(const Servers& servers, const std::string& endpoint,
                     const std::string& database, const std::string& table) {
  Client client = servers.Connect(endpoint);
  return DiscoverFrom(servers, Describe(client, database, table), nullptr);
}

std::string ClusterNameOf(Client& client, const Table& distributed) {
  const Definition definition = Definition::Parse(distributed.create_query);
  return ExpandMacros(client, ArgumentValue(client, definition.arguments.at(0)));
}

Client ConnectToFirstEntry(const Servers& servers) {
  return AskFirstEntry(servers,
                       [](Client& client, const Endpoint& /*entry*/) { return std::move(client); });
}

std::vector<ClusterNode> FindClusterNodes(const Servers& servers, Client& entry,
                                          const std::string& cluster) {
  Discovery discovery;
  discovery.layout.cluster = ExpandMacros(entry, cluster);
  const std::vector<Member> members = ReadMembers(servers, entry, "", discovery);
  std::vector<ClusterNode> nodes;
  for (const Member& member : members) {
    const std::vector<std::string> endpoints =
        member.is_entry ? std::vector{entry.endpoint()} : member.endpoints;
    const auto endpoint = std::ranges::find_if(endpoints, [&](const std::string& candidate) {
      Client client = servers.Connect(candidate);
      const std::optional<std::string> port = TrySelectValue(client, "SELECT tcpPort()");
      return !SharesHost(member, members) || port == std::to_string(member.native_port);
    });
    if (endpoint == endpoints.end()) {
      throw Error(ErrorKind::kCheck,
                  fmt::format("no --host entry leads to the server on {} with native port {}",
                              member.host, member.native_port),
                  "list every server's HTTP port in --host");
    }
    const auto replicas = std::ranges::count_if(
        members, [&](const Member& other) { return other.shard.number == member.shard.number; });
    const bool copies = member.shard.internal_replication || !discovery.knows_internal_replication;
    nodes.push_back({*endpoint, fmt::format("{}:{}", member.host, member.native_port),
                     member.shard.number, replicas > 1 && copies});
  }
  const auto own = std::ranges::find(nodes, entry.endpoint(), &ClusterNode::endpoint);
  if (own == nodes.end()) {
    throw Error(ErrorKind::kCheck,
                fmt::format("{} is not a node of the cluster {}", entry.endpoint(), cluster),
                "name one of its nodes in --host");
  }
  std::rotate(own, own + 1, nodes.end());
  return nodes;
}

}  // namespace partload::cluster
