#include "model/disks.h"

#include <algorithm>

namespace partload {
namespace {

const Disk* DiskAt(const Replica& replica, const std::string& data_path) {
  const auto found = std::ranges::find(replica.disks, data_path, &Disk::data_path);
  return found == replica.disks.end() ? nullptr : &*found;
}

}  // namespace

std::string DataPathOnSameDisk(const Replica& before, const Replica& now) {
  if (before.data_path.empty()) return now.data_path;
  if (DiskAt(now, before.data_path) != nullptr) return before.data_path;
  // Releases that stored no disks always used the first.
  if (before.disks.empty() && !now.disks.empty()) return now.disks[0].data_path;
  const Disk* used = DiskAt(before, before.data_path);
  for (const Disk& disk : now.disks) {
    if (used != nullptr && disk.name == used->name) return disk.data_path;
  }
  return before.data_path;
}

void KeepDisks(Plan& plan, const Plan& earlier) {
  for (const auto& [key, placement] : Placements(plan)) {
    const Placement* before = FindPlacement(earlier, key);
    if (before == nullptr) continue;
    for (Shard& shard : placement->shards) {
      for (size_t i = 0; i < shard.replicas.size(); ++i) {
        Replica& replica = shard.replicas[i];
        replica.data_path = DataPathOnSameDisk(before->shard(shard.number).replicas.at(i), replica);
      }
    }
  }
}

uint64_t ServerKeepsFree(const Replica& replica) {
  const Disk* disk = DiskAt(replica, replica.data_path);
  return disk == nullptr ? 0 : disk->keep_free_bytes;
}

}  // namespace partload
