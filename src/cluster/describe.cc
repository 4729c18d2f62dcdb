#include "cluster/describe.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/parallel.h"
#include "base/quote.h"
#include "base/text.h"
#include "cluster/table_id.h"

namespace partload::cluster {
namespace {

constexpr Release kFirstWithServerUuid{21, 9};
constexpr std::string_view kNoUuid = "00000000-0000-0000-0000-000000000000";
constexpr std::string_view kIdColumns = "name|uuid|data_paths";
constexpr std::string_view kTableColumns =
    "database|name|uuid|engine|data_paths|create_table_query|partition_key|sorting_key|"
    "dependencies_database|dependencies_table|metadata_version|storage_policy";

// One query reads the table and names its server, since the next may reach another server.
std::vector<Record> TableRecords(Client& client, const std::string& database,
                                 const std::string& name, std::string_view columns) {
  // Releases differ in the columns that they have, and some of the others are costly.
  const std::string selected =
      client.profile().release >= Release{20, 10} ? fmt::format("COLUMNS('^({})$')", columns) : "*";
  return client.SelectRecords(fmt::format(
      "SELECT {}, hostName() AS host_name{} FROM system.tables WHERE database = {} AND name = {}",
      selected,
      client.profile().release >= kFirstWithServerUuid ? ", serverUUID() AS server_uuid" : "",
      SqlString(database), SqlString(name)));
}

Error NoSuchTable(Client& client, const std::string& database, const std::string& name) {
  std::vector<std::string> names;
  for (const Row& row : client.Select(
           "SELECT database, name FROM system.tables WHERE database != 'system' LIMIT 100000")) {
    names.push_back(row[0] + "." + row[1]);
  }
  const std::string wanted = database + "." + name;
  return {ErrorKind::kCheck,
          fmt::format("{} has no table {}{}", client.endpoint(), wanted, Suggest(wanted, names)),
          "check the name, let `partload load --create` make the table, or grant the user INSERT "
          "on it"};
}

Table ReadTable(Client& client, const Record& record) {
  Table table{.database = record.Text("database"),
              .name = record.Text("name"),
              .engine = record.Text("engine"),
              .create_query = record.Text("create_table_query"),
              .partition_key = record.Text("partition_key"),
              .sorting_key = record.Text("sorting_key")};
  for (const Row& row : client.Select(
           fmt::format("SELECT name, type, default_kind, default_expression FROM system.columns "
                       "WHERE database = {} AND table = {}",
                       SqlString(table.database), SqlString(table.name)))) {
    table.columns.push_back({row[0], row[1], row[2], row[3]});
  }
  // Unlike system.tables' own rows, these name views that the user may not see.
  const std::vector<std::string> databases = record.Strings("dependencies_database");
  const std::vector<std::string> views = record.Strings("dependencies_table");
  for (size_t i = 0; i < views.size(); ++i) table.views.push_back(databases.at(i) + "." + views[i]);
  return table;
}

// Object storage and encrypted disks reject plain files.
bool TakesPlainFiles(const Record& disk) {
  return (!disk.Has("type") || Lower(disk.Text("type")) == "local") &&
         disk.Number("is_encrypted") == 0 && disk.Number("is_remote") == 0 &&
         disk.Number("is_read_only") == 0 && disk.Number("is_broken") == 0;
}

// The disk that holds `path`, if it takes plain files. One disk may lie inside another, and an
// encrypted disk may share its path with a plain one.
const Record* PlainDiskOf(const std::vector<Record>& disks, const std::string& path) {
  size_t longest = 0;
  const Record* found = nullptr;
  for (const Record& disk : disks) {
    const std::string root = disk.Text("path");
    if (!path.starts_with(root) || root.size() < longest) continue;
    found = TakesPlainFiles(disk) && (found != nullptr || root.size() > longest) ? &disk : nullptr;
    longest = root.size();
  }
  return found;
}

std::vector<Disk> PlainDisks(Client& client, const Record& table,
                             const std::vector<Record>& volumes) {
  if (!table.Has("data_paths")) return {{.name = "default", .data_path = table.Text("data_path")}};
  const std::vector<Record> all = client.SelectRecordsOnce("SELECT * FROM system.disks");
  std::vector<Disk> disks;
  for (const std::string& path : table.Strings("data_paths")) {
    const Record* record = PlainDiskOf(all, path);
    if (record == nullptr) continue;
    const auto bytes = [](const Record& of, const std::string& column) {
      return ParseUnsigned(of.Text(column)).value_or(0);
    };
    // The server shows both sizes less what it keeps free.
    const uint64_t kept = bytes(*record, "keep_free_space");
    const char* free = record->Has("unreserved_space") ? "unreserved_space" : "free_space";
    Disk disk = {.name = record->Text("name"),
                 .data_path = path,
                 .keep_free_bytes = kept,
                 .free_bytes = bytes(*record, free) + kept,
                 .total_bytes = bytes(*record, "total_space") + kept};
    for (const Record& volume : volumes) {
      if (std::ranges::count(volume.Strings("disks"), disk.name) == 0) continue;
      disk.volume_priority = &volume - volumes.data();
      disk.max_part_bytes = bytes(volume, "max_data_part_size");
    }
    disks.push_back(std::move(disk));
  }
  return disks;
}

std::vector<Record> VolumeRecords(Client& client, const std::string& policy) {
  if (policy.empty()) return {};
  return client.SelectRecordsOnce("SELECT * FROM system.storage_policies WHERE policy_name = " +
                                  SqlString(policy) + " ORDER BY volume_priority");
}

std::string LocalTableId(const Record& table) {
  const std::string uuid = table.Text("uuid");
  const std::string server = table.Text("server_uuid");
  const std::string host_name = table.Text("host_name");
  if (!uuid.empty() && uuid != kNoUuid) return fmt::format("uuid:{}/{}", uuid, server);
  const std::vector<std::string> paths = table.Strings("data_paths");
  return "path:" +
         Fingerprint((server.empty() || server == kNoUuid ? host_name : server) +
                     (paths.empty() ? table.Text("data_path") : paths[0]) + table.Text("name"));
}

std::string KeeperId(Client& client, const std::string& path) {
  const std::string birth =
      TrySelectValue(client,
                     "SELECT concat(toString(czxid), ' ', toString(toUInt32(ctime))) FROM "
                     "system.zookeeper WHERE name = 'replicas' AND path = " +
                         SqlString(path))
          .value_or("");
  return birth.empty() ? "" : "keeper:" + Fingerprint(path + " " + birth);
}

std::string ProblemOf(const std::vector<Record>& replicas) {
  if (replicas.empty()) return "it is not among the server's replicas";
  if (replicas[0].Number("is_session_expired") != 0) return "its Keeper session has expired";
  return replicas[0].Number("is_readonly") != 0 ? "it is read-only" : "";
}

// These columns of system.replicas need no request to Keeper.
std::vector<Record> ReplicaRecords(Client& client, const std::string& database,
                                   const std::string& name) {
  return client.SelectRecords(
      fmt::format("SELECT is_readonly, is_session_expired, zookeeper_path FROM system.replicas "
                  "WHERE database = {} AND table = {}",
                  SqlString(database), SqlString(name)));
}

}  // namespace

std::optional<std::string> TrySelectValue(Client& client, const std::string& sql) {
  try {
    return client.SelectValue(sql);
  } catch (const Error& error) {
    if (error.server_code() == 0 || error.kind() == ErrorKind::kTemporary) throw;
    return std::nullopt;
  }
}

std::set<std::string> TableIdsBehind(const Servers& servers, const std::string& endpoint,
                                     const Table& table) {
  // A balancer that picks one of two servers at random passes for one server once in 32,768 times.
  constexpr size_t kConnections = 16;
  constexpr size_t kAtOnce = 4;  // A user may be allowed few queries at a time.
  std::vector<std::string> ids(kConnections);
  InParallel(
      kConnections,
      [&](size_t i) {
        Client client = servers.Connect(endpoint);
        const std::vector<Record> found =
            TableRecords(client, table.database, table.name, kIdColumns);
        if (found.empty()) throw NoSuchTable(client, table.database, table.name);
        ids[i] = LocalTableId(found[0]);
      },
      kAtOnce);
  return {ids.begin(), ids.end()};
}

std::string KeeperProblem(Client& client, const std::string& database, const std::string& name) {
  return ProblemOf(ReplicaRecords(client, database, name));
}

Description Describe(Client& client, std::string database, const std::string& name) {
  // timezone() is the session's zone, on servers that have such a thing.
  const std::vector<Record> about = client.SelectRecordsOnce(fmt::format(
      "SELECT version() AS release, {} AS zone, currentDatabase() AS own_database",
      client.profile().settings.contains("session_timezone") ? "serverTimezone()" : "timezone()"));
  if (about.size() != 1 || !about[0].Has("release")) {
    throw Error(ErrorKind::kCheck, client.endpoint() + " does not answer as ClickHouse does",
                "check that --host names ClickHouse's HTTP port");
  }
  if (database.empty()) database = about[0].Text("own_database");
  const std::vector<Record> found = TableRecords(client, database, name, kTableColumns);
  if (found.empty()) throw NoSuchTable(client, database, name);
  const Record& record = found[0];

  Description description{.table = ReadTable(client, record)};
  Replica& replica = description.replica;
  replica.endpoint = client.endpoint();
  replica.database = database;
  replica.version = about[0].Text("release");
  replica.time_zone = about[0].Text("zone");
  replica.table_id = LocalTableId(record);
  const auto share = [&](const std::string& id) {
    if (!id.empty()) description.shared_ids.push_back(id);
  };
  if (description.table.shared()) share(TableIdAt(replica.table_id, "keeper:"));
  if (!description.table.engine.ends_with("MergeTree")) return description;

  replica.metadata_version = record.Number("metadata_version");
  for (const Record& setting :
       client.SelectRecordsOnce("SELECT name, value FROM system.merge_tree_settings")) {
    replica.merge_tree_settings[setting.Text("name")] = setting.Text("value");
  }
  description.storage_policy = record.Text("storage_policy");
  const std::vector<Record> volumes = VolumeRecords(client, description.storage_policy);
  for (const Record& volume : volumes) {
    description.volumes.push_back({volume.Text("volume_name"), volume.Strings("disks")});
  }
  replica.disks = PlainDisks(client, record, volumes);
  if (!replica.disks.empty()) replica.data_path = replica.disks[0].data_path;
  if (description.table.replicated()) {
    const std::vector<Record> replicas = ReplicaRecords(client, database, name);
    replica.problem = ProblemOf(replicas);
    if (!replicas.empty()) description.keeper_path = replicas[0].Text("zookeeper_path");
    if (!description.keeper_path.empty()) {
      share(TableIdAt(replica.table_id, "keeper:" + Fingerprint(description.keeper_path)));
    }
    if (replica.problem.empty()) share(KeeperId(client, description.keeper_path));
  }
  return description;
}

}  // namespace partload::cluster
