#pragma once

#include <string>
#include <vector>

namespace partload {

// The result of one precheck.
struct Check {
  enum class Level { kOk, kWarn, kFail };

  std::string id;  // Stable, because scripts read it: "server", "columns", "disk-space".
  Level level = Level::kOk;
  std::string message;  // With the measured values.
  std::string fix;      // What to do, unless it is ok.
};

// Throws kCheck if any failed.
void ThrowIfFailed(const std::vector<Check>& checks);

}  // namespace partload
