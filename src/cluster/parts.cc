#include "cluster/parts.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/quote.h"
#include "base/text.h"
#include "cluster/describe.h"
#include "model/release.h"

namespace partload::cluster {

std::vector<ServerPart> ListParts(Client& client, const std::string& database,
                                  const std::string& table,
                                  const std::set<std::string>& partitions) {
  // A longer list could pass the server's max_query_size.
  constexpr size_t kMostNamed = 1000;
  constexpr Release kFirstWithPartUuids{21, 1};
  std::vector<ServerPart> parts;
  if (partitions.empty()) return parts;
  std::string sql = fmt::format(
      "SELECT partition_id, min_block_number, max_block_number, rows, active, path, bytes_on_disk, "
      "{} FROM system.parts WHERE database = {} AND table = {}",
      client.profile().release >= kFirstWithPartUuids
          ? "if(uuid = toUUID('00000000-0000-0000-0000-000000000000'), '', toString(uuid))"
          : "''",
      SqlString(database), SqlString(table));
  if (partitions.size() <= kMostNamed) {
    std::vector<std::string> quoted;
    quoted.reserve(partitions.size());
    for (const std::string& id : partitions) quoted.push_back(SqlString(id));
    sql += " AND partition_id IN (" + Join(quoted, ", ") + ")";
  }
  for (const Row& row : client.Select(sql)) {
    if (!partitions.contains(row.at(0))) continue;
    parts.push_back({row[0], std::stoll(row.at(1)), std::stoll(row.at(2)), std::stoull(row.at(3)),
                     row.at(4) != "0", row.at(5), std::stoull(row.at(6)), row.at(7)});
  }
  return parts;
}

std::map<std::string, uint64_t> ActiveRows(const std::vector<ServerPart>& parts) {
  std::map<std::string, uint64_t> rows;
  for (const ServerPart& part : parts) rows[part.partition_id] += part.active ? part.rows : 0;
  return rows;
}

std::string RowsByPartitionQuery(const Replica& replica, const Table& table) {
  if (table.distributed())
    return "SELECT 'all', count() AS total FROM " + SqlName(replica.database, table.name);
  return fmt::format(
      "SELECT partition_id, sum(rows) AS total FROM system.parts WHERE active AND database = {} "
      "AND table = {} GROUP BY partition_id",
      SqlString(replica.database), SqlString(table.name));
}

std::optional<bool> ListsDetached(const Servers& servers, const Replica& replica,
                                  const std::string& table, const std::string& name) {
  Client client = servers.Connect(replica.endpoint);
  const std::optional<std::string> count = TrySelectValue(
      client, fmt::format("SELECT count() FROM system.detached_parts WHERE database = {} AND "
                          "table = {} AND name = {}",
                          SqlString(replica.database), SqlString(table), SqlString(name)));
  return count ? std::optional(*count != "0") : std::nullopt;
}

ReplicaState ReadReplicaState(Client& client, const std::string& database,
                              const std::string& table) {
  const std::vector<Record> rows = client.SelectRecords(
      fmt::format("SELECT * FROM system.replicas WHERE database = {} AND table = {}",
                  SqlString(database), SqlString(table)));
  // Without Keeper, the columns that come from there are 0.
  if (rows.empty() || rows[0].Number("is_readonly") != 0 || rows[0].Number("total_replicas") == 0) {
    throw Error(ErrorKind::kTemporary,
                fmt::format("{}.{} on {} is read-only, or cannot reach Keeper", database, table,
                            client.endpoint()));
  }
  return {
      .log_index = rows[0].Number("log_max_index"),
      .checking = rows[0].Number("parts_to_check") > 0,
      .lacks_parts = rows[0].Number("inserts_in_queue") + rows[0].Number("lost_part_count") > 0};
}

}  // namespace partload::cluster
