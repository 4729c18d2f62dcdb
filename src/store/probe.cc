#include "store/probe.h"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "base/failpoint.h"
#include "base/file.h"
#include "base/text.h"
#include "model/manifest.h"

namespace partload::store {
namespace {

// Equal for the processes that can see each other's ids.
const std::string& ProbePrefix() {
  static const std::string prefix =
      fmt::format("{}-{:.12}p", StagedName{"probe"}.ToString(),
                  Fingerprint(ReadFile("/proc/sys/kernel/random/boot_id") +
                              std::filesystem::read_symlink("/proc/self/ns/pid").string()));
  return prefix;
}

}  // namespace

std::string ProbeName() { return fmt::format("{}{}r{}", ProbePrefix(), getpid(), RandomHex(8)); }

bool IsAbandonedProbe(const std::string& name) {
  if (!name.starts_with(ProbePrefix())) return false;
  const std::string rest = name.substr(ProbePrefix().size());
  return !PathExists("/proc/" + rest.substr(0, rest.find('r')));
}

std::optional<bool> AskAboutProbe(const StoreCheck& check, Detached& detached,
                                  const std::string& probe) {
  Failpoint("check.probing");
  std::optional<bool> seen;
  try {
    seen = check.server_sees(check.replica, probe);
  } catch (...) {
    detached.Remove({probe});
    throw;
  }
  Retry({.retries = check.plan.access.patience.retries}, "", {}, [&] { detached.Remove({probe}); });
  return seen;
}

Finding NoPlainDisk(const Replica& replica) {
  return Finding::Failure(
      "write-access",
      fmt::format("the table on {} has no plain local disk that can be written, and "
                  "object-storage and encrypted disks take no copied parts",
                  replica.endpoint),
      "use --copy-method restore");
}

}  // namespace partload::store
