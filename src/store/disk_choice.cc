// How much of a load each replica gets, and on which of its disks.
#include "store/disk_choice.h"

#include <algorithm>
#include <tuple>

#include "model/disks.h"
#include "store/delivery.h"

namespace partload::store {
namespace {

// The server reserves this much for even the smallest part.
constexpr uint64_t kLeastPartBytes = kMiB;
// No part exists yet, so this stands for the size of a large load's parts.
constexpr uint64_t kUsualPartBytes = 256 * kMiB;

bool TakesPart(const Disk& disk, uint64_t bytes) {
  return disk.max_part_bytes == 0 || bytes <= disk.max_part_bytes;
}

void ChooseDisk(Replica& replica, uint64_t bytes, int64_t keep_free_bytes,
                const std::string& earlier_path) {
  const auto merit = [&](const Disk& disk) {
    const uint64_t floor = FloorBytes(keep_free_bytes, disk.keep_free_bytes, disk.total_bytes);
    const uint64_t room = disk.free_bytes - std::min(disk.free_bytes, floor);
    const bool fits = room > 0 && room >= bytes;
    // Where nothing fits, the precheck then names the disk that comes nearest.
    return std::tuple(TakesPart(disk, kLeastPartBytes), fits, disk.data_path == earlier_path,
                      fits && TakesPart(disk, std::min(bytes, kUsualPartBytes)),
                      fits ? -disk.volume_priority : 0, room);
  };
  if (!replica.disks.empty()) {
    replica.data_path = std::ranges::max_element(replica.disks, {}, merit)->data_path;
  }
}

}  // namespace

uint64_t ShareOf(const Placement& placement, const Shard& shard, uint64_t bytes) {
  double total_weight = 0;
  for (const Shard& each : placement.shards) total_weight += static_cast<double>(each.weight);
  const double share = static_cast<double>(shard.weight) / std::max(total_weight, 1.0);
  return static_cast<uint64_t>(share * static_cast<double>(bytes));
}

void ChooseDisks(Plan& plan, uint64_t expected_bytes, const Plan* earlier) {
  for (Shard& shard : plan.placement.shards) {
    for (size_t i = 0; i < shard.replicas.size(); ++i) {
      Replica& replica = shard.replicas[i];
      std::string earlier_path;
      if (earlier != nullptr && shard.number <= std::ssize(earlier->placement.shards)) {
        const std::vector<Replica>& before = earlier->placement.shard(shard.number).replicas;
        if (i < before.size() && !before[i].data_path.empty()) {
          earlier_path = DataPathOnSameDisk(before[i], replica);
        }
      }
      ChooseDisk(replica, ShareOf(plan.placement, shard, expected_bytes),
                 plan.access.ship.keep_free_bytes, earlier_path);
    }
  }
}

}  // namespace partload::store
