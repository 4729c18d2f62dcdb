#include "store/local_proof.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "model/manifest.h"
#include "store/probe.h"

namespace partload::store {
namespace {

constexpr const char* kOwnerFix = "run as root or as the server's user, or use --copy-method tar";

// Fails unless this process may write there as the server would. Sets only the finding's `disk`.
Finding ExamineOwner(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) {
    const bool denied = errno == EACCES;
    return Finding::Failure(
        "write-access", SystemError("cannot reach " + path).message(),
        denied ? kOwnerFix : std::string("use --copy-method tar; or, ") + kPathMapFix);
  }
  if (geteuid() != 0 && geteuid() != status.st_uid) {
    return Finding::Failure("write-access", path + " belongs to another user", kOwnerFix);
  }
  return {.disk = fmt::format("local {}", status.st_dev)};
}

// Returns why it could not be made, if so.
std::optional<Error> MakeProbe(const Detached& detached, const std::string& probe) {
  if (mkdir((detached.path() + "/" + probe).c_str(), 0755) == 0) return std::nullopt;
  return SystemError("cannot write in " + detached.path());
}

bool HoldsJob(Detached& detached, const std::string& job_id) {
  return std::ranges::any_of(detached.List(), [&](const std::string& name) {
    const std::optional<StagedName> staged = StagedName::Parse(name);
    return staged && staged->job_id == job_id;
  });
}

}  // namespace

Finding ExamineLocalFolder(const StoreCheck& check) {
  const Replica& replica = check.replica;
  if (replica.data_path.empty()) return NoPlainDisk(replica);
  Detached detached(check.nodes.Here(), replica.data_path);
  Finding finding = ExamineOwner(detached.path());
  if (finding.failure) return finding;
  const std::string probe = ProbeName();
  if (const std::optional<Error> error = MakeProbe(detached, probe)) {
    return error->kind() == ErrorKind::kTemporary
               ? Finding::Failure("disk-space", error->message(), "free space on " + replica.host)
               : Finding::Failure("write-access", error->message(), kOwnerFix);
  }
  if (!AskAboutProbe(check, detached, probe).value_or(check.named)) {
    return Finding::Failure(
        "write-access",
        fmt::format("{} here is not the folder that {} uses", detached.path(), replica.host),
        "use --copy-method tar, or correct --path-map");
  }
  const Detached::Space space = detached.DiskSpace();
  finding.free_bytes = space.free_bytes;
  finding.total_bytes = space.total_bytes;
  return finding;
}

std::optional<bool> IsLocalFolder(const StoreCheck& check, const Notify& notify) {
  if (check.replica.data_path.empty()) return std::nullopt;
  Detached detached(check.nodes.Here(), check.replica.data_path);
  if (ExamineOwner(detached.path()).failure) return false;
  std::optional<bool> seen;
  std::optional<Error> failure;
  try {
    // A server that is down should not hold up the other ways for long.
    Retry({.retries = std::min(check.plan.access.patience.retries, 2)}, "", {}, [&] {
      const std::string probe = ProbeName();
      if (const std::optional<Error> error = MakeProbe(detached, probe)) throw Error(*error);
      seen = AskAboutProbe(check, detached, probe);
    });
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInterrupted) throw;
    failure = error;
  }
  if (seen) return seen;
  if (check.named || HoldsJob(detached, check.plan.job_id)) return true;
  if (!failure) return false;
  if (notify) {
    notify(fmt::format("using SSH, since {} here may not be the folder that {} uses: {}",
                       detached.path(), check.replica.host, failure->message()));
  }
  return failure->kind() == ErrorKind::kTemporary ? std::nullopt : std::optional(false);
}

}  // namespace partload::store
