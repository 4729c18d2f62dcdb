#include "commit/dedup.h"

#include <fmt/core.h>

#include "base/quote.h"
#include "cluster/parts.h"
#include "model/definition.h"

namespace partload::commit {

int64_t DedupClock(cluster::Client& client, const Table& table, const Replica& replica) {
  if (table.replicated()) {
    return cluster::ReadReplicaState(client, replica.database, table.name).log_index;
  }
  const std::string sql = fmt::format(
      "SELECT max(max_block_number) FROM system.parts WHERE database = {} AND table = {}",
      SqlString(replica.database), SqlString(table.name));
  return std::strtoll(client.SelectValue(sql).c_str(), nullptr, 10);
}

bool WindowCovers(const Table& table, const Replica& replica, const journal::PartRecord& record,
                  int64_t dedup_clock, int64_t now) {
  const auto within = [&](int64_t distance, const char* setting) {
    const uint64_t window = MergeTreeSetting(table, replica, setting).value_or(0);
    return distance >= 0 && static_cast<uint64_t>(distance) < window / 2;
  };
  if (record.sent == 0) return false;
  const int64_t blocks = dedup_clock - record.dedup_clock;
  if (!table.replicated() && !table.shared())
    return within(blocks, "non_replicated_deduplication_window");
  return within(blocks, "replicated_deduplication_window") &&
         within(now - record.sent, "replicated_deduplication_window_seconds");
}

}  // namespace partload::commit
