#include "cluster/table_id.h"

#include <algorithm>

#include "base/text.h"

namespace partload::cluster {

bool SameTableId(const std::string& a, const std::string& b) {
  return a == b || a.starts_with(b + "@") || b.starts_with(a + "@");
}

std::string TableIdAt(const std::string& id, const std::string& place) {
  return Contains(id, "uuid:") ? id.substr(0, id.find('/') + 1) + place : "";
}

bool SameTable(const Replica& a, const Replica& b) {
  if (SameTableId(a.table_id, b.table_id)) return true;
  if (a.endpoint != b.endpoint || a.database != b.database) return false;
  const std::string uuid = TableIdAt(a.table_id, "");
  return a.balanced || b.balanced || (!uuid.empty() && uuid == TableIdAt(b.table_id, ""));
}

bool NamesTable(const std::string& stored_id, const std::vector<std::string>& ids,
                const std::function<Placement()>& stored_placement) {
  const auto is_same = [&](const std::string& id) { return SameTableId(stored_id, id); };
  if (std::ranges::any_of(ids, is_same)) return true;
  const std::string prefix = TableIdAt(stored_id, "at:");
  const auto has_prefix = [&](const std::string& id) { return id.starts_with(prefix); };
  if (prefix.empty() || std::ranges::none_of(ids, has_prefix)) return false;
  const Placement placement = stored_placement();
  for (const Shard& shard : placement.shards) {
    for (const Replica& replica : shard.replicas) {
      if (!replica.table_id.empty() && stored_id.ends_with(replica.table_id) &&
          std::ranges::count(ids, prefix + replica.endpoint) > 0) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace partload::cluster
