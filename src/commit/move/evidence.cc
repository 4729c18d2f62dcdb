#include "commit/move/evidence.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/quote.h"

namespace partload::commit {
namespace {

// A merge raises the level in a part's name, and a mutation adds a number to it.
bool IsAsAdded(const cluster::ServerPart& part) {
  return part.path.ends_with(fmt::format("/{0}_{1}_{1}_0/", part.partition_id, part.min_block));
}

}  // namespace

ServerTime ReadServerTime(cluster::Client& client) {
  const cluster::Row row = client.Select("SELECT toUnixTimestamp(now()), uptime()").at(0);
  const int64_t now = std::stoll(row.at(0));
  // Both are rounded down, and are read a moment apart.
  return {.now = now, .started = now - std::stoll(row.at(1)) + 2};
}

WaitingParts ListWaitingParts(cluster::Client& client, const std::string& prefix) {
  WaitingParts parts;
  for (const cluster::Row& row : client.Select(
           "SELECT table, partition_id, toString(uuid), toUnixTimestamp(modification_time) FROM "
           "system.parts WHERE active AND rows > 0 AND startsWith(table, " +
           SqlString(prefix) + ")")) {
    const auto [at, added] =
        parts.try_emplace({row.at(0), row.at(1)}, WaitingPart{row.at(2), std::stoll(row.at(3))});
    if (!added) at->second.uuid.clear();
  }
  return parts;
}

Backlog ReadBacklog(cluster::Client& client, const std::string& database,
                    const std::string& table) {
  const std::string of_table =
      fmt::format(" WHERE database = {} AND table = {}", SqlString(database), SqlString(table));
  const std::vector<cluster::Record> rows =
      client.SelectRecords("SELECT * FROM system.replicas" + of_table);
  // Without Keeper, the columns that come from there are 0.
  if (rows.empty() || rows[0].Number("is_readonly") != 0 || rows[0].Number("total_replicas") == 0) {
    throw Error(ErrorKind::kTemporary,
                fmt::format("{}.{} on {} is read-only, or cannot reach Keeper", database, table,
                            client.endpoint()));
  }
  Backlog backlog = {.log_index = rows[0].Number("log_max_index"),
                     .pulled = rows[0].Number("log_pointer"),
                     .checking = rows[0].Number("parts_to_check") > 0,
                     .lost_parts = rows[0].Number("lost_part_count") > 0};
  for (const cluster::Row& row : client.Select("SELECT DISTINCT type, splitByChar('_', "
                                               "new_part_name)[1] FROM system.replication_queue" +
                                               of_table)) {
    if (row.at(0) == "REPLACE_RANGE") backlog.attaching = true;
    backlog.awaited.insert(row.at(1));
  }
  return backlog;
}

bool ShowsPart(const std::vector<cluster::ServerPart>& parts, const journal::PartRecord& record,
               bool or_merged) {
  return std::ranges::any_of(parts, [&](const cluster::ServerPart& part) {
    if (part.uuid != record.part.uuid || part.lacks_files()) return false;
    const auto covers_it = [&](const cluster::ServerPart& other) {
      return other.active && other.partition_id == part.partition_id &&
             other.min_block <= part.min_block && part.max_block <= other.max_block;
    };
    return part.active || (or_merged && std::ranges::any_of(parts, covers_it));
  });
}

bool MayHidePart(const std::vector<cluster::ServerPart>& parts, const journal::PartRecord& record,
                 bool cancels) {
  int64_t last_block = -1;
  for (const cluster::ServerPart& part : parts) {
    if (part.partition_id != record.part.partition_id) continue;
    if (part.max_block > record.last_block && !IsAsAdded(part)) return true;
    if (part.min_block <= record.last_block) last_block = std::max(last_block, part.max_block);
  }
  // The server removes an empty part, so the rows that ours cancelled have gone without a trace.
  return cancels && (record.sent == 0 || last_block < record.last_block);
}

}  // namespace partload::commit
