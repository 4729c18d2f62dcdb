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
  for (const std::string& version : layout.shards.versions) {
    oldest = std::min(oldest, Release::Of(version));
  }
  return oldest;
}

}  // namespace partload
