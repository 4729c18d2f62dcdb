#include "model/check.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace partload {

void ThrowIfFailed(const std::vector<Check>& checks) {
  std::vector<std::string> messages;
  std::vector<std::string> fixes;
  for (const Check& check : checks) {
    if (check.level != Check::Level::kFail) continue;
    messages.push_back(check.message);
    if (!check.fix.empty() && std::ranges::count(fixes, check.fix) == 0) fixes.push_back(check.fix);
  }
  if (!messages.empty()) throw Error(ErrorKind::kCheck, Join(messages, "\n"), Join(fixes, "\n"));
}

}  // namespace partload
