#include "store/probe.h"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "base/file.h"
#include "base/text.h"
#include "plan/manifest.h"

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

}  // namespace partload::store
