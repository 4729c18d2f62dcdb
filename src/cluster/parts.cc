#include "cluster/parts.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/quote.h"
#include "base/text.h"
#include "cluster/codes.h"

namespace partload::cluster {

std::vector<ServerPart> ListParts(Client& client, const std::string& database,
                                  const std::string& table,
                                  const std::set<std::string>& partitions) {
  // A longer list could pass the server's max_query_size.
  constexpr size_t kMostNamed = 1000;
  std::vector<ServerPart> parts;
  if (partitions.empty()) return parts;
  std::string sql = fmt::format(
      "SELECT partition_id, min_block_number, max_block_number, rows, active, path, bytes_on_disk "
      "FROM system.parts WHERE database = {} AND table = {}",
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
                     row.at(4) != "0", row.at(5), std::stoull(row.at(6))});
  }
  return parts;
}

std::map<std::string, uint64_t> ActiveRows(const std::vector<ServerPart>& parts) {
  std::map<std::string, uint64_t> rows;
  for (const ServerPart& part : parts) rows[part.partition_id] += part.active ? part.rows : 0;
  return rows;
}

bool IsRunning(Client& client, const std::string& query_id) {
  try {
    client.Send({.sql = "SELECT 1", .parameters = {{"query_id", query_id}}});
    return false;
  } catch (const Error& error) {
    if (error.server_code() != kQueryIdInUse) throw;
    return true;
  }
}

}  // namespace partload::cluster
