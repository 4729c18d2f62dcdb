#include "store/delivery.h"

#include <fmt/core.h>

#include <algorithm>

namespace partload::store {

uint64_t FloorBytes(int64_t keep_free_bytes, uint64_t server_keeps_free, uint64_t total_bytes) {
  const uint64_t ours = keep_free_bytes >= 0
                            ? static_cast<uint64_t>(keep_free_bytes)
                            : std::min(total_bytes / kFloorDivisor, kHighestFloorBytes);
  return std::max(ours, server_keeps_free);
}

FinalError NoRoom(const Delivery& delivery, Detached::Space space) {
  return FinalError(
      {ErrorKind::kTemporary,
       fmt::format("no space on {}: it has {} free, the next parts need {}, and {} must stay free",
                   delivery.host, FormatSize(space.free_bytes), FormatSize(delivery.bytes),
                   FormatSize(FloorBytes(delivery.keep_free_bytes, delivery.server_keeps_free,
                                         space.total_bytes))),
       fmt::format("free space on {}, or lower --keep-free; then run the same command again",
                   delivery.host)});
}

Error Damaged(const Delivery& delivery, const std::string& path) {
  return {ErrorKind::kTemporary,
          fmt::format("the checksum of {} on {} differs from what was sent", path, delivery.host),
          "run the same command again; if it recurs, test that server's disk and memory"};
}

}  // namespace partload::store
