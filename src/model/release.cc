#include "model/release.h"

#include <algorithm>

#include "base/text.h"

namespace partload {

Release Release::Of(std::string_view version) {
  const std::vector<std::string> numbers = Split(version, '.');
  if (numbers.size() < 2) return {};
  return {static_cast<int>(ParseUnsigned(numbers[0]).value_or(0)),
          static_cast<int>(ParseUnsigned(numbers[1]).value_or(0))};
}

Release OldestRelease(const Layout& layout) {
  Release oldest = Release::Of(layout.version);
  for (const Shard& shard : layout.shards) {
    for (const Replica& replica : shard.replicas) {
      if (!replica.version.empty()) oldest = std::min(oldest, Release::Of(replica.version));
    }
  }
  return oldest;
}

}  // namespace partload
