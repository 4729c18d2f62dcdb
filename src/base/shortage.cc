#include "base/shortage.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <cerrno>

namespace partload {
namespace {

rlim_t SoftLimit(int resource) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(resource, &limit);
  return limit.rlim_cur;
}

// "raise the limit on `what`, which is 48 (ulimit -n)".
std::string RaiseLimit(const char* what, int resource, char flag) {
  const rlim_t limit = SoftLimit(resource);
  const bool counted = resource == RLIMIT_NOFILE || resource == RLIMIT_NPROC;
  const std::string value = limit == RLIM_INFINITY ? "the system's or the container's"
                            : counted              ? std::to_string(limit)
                                                   : fmt::format("{} KiB", limit / 1024);
  return fmt::format("raise the limit on {} (ulimit -{}), which is {}", what, flag, value);
}

// Empty if there is no such limit.
std::string RaiseAddressSpace() {
  const std::string remedy =
      ", and limit memory with --memory: the engine maps far more than it uses";
  if (SoftLimit(RLIMIT_AS) != RLIM_INFINITY) {
    return RaiseLimit("address space", RLIMIT_AS, 'v') + remedy;
  }
  if (SoftLimit(RLIMIT_DATA) != RLIM_INFINITY) {
    return RaiseLimit("data size", RLIMIT_DATA, 'd') + remedy;
  }
  return "";
}

}  // namespace

std::string ShortageRemedy(int code) {
  switch (code) {
    case ENOSPC:
    case EDQUOT:
      return "free some space, then run the same command again";
    case EMFILE:
      return RaiseLimit("open files", RLIMIT_NOFILE, 'n');
    case ENFILE:
      return "raise the system's limit on open files (sysctl fs.file-max)";
    case EFBIG:
      return RaiseLimit("a file's size", RLIMIT_FSIZE, 'f');
    case ENOMEM:
      return LikelyShortage() == ENOMEM ? RaiseAddressSpace()
                                        : "free some memory, or lower --memory";
    case EAGAIN:
      // A thread also fails to start in this way when there is no room for its stack.
      return LikelyShortage() == ENOMEM
                 ? RaiseAddressSpace()
                 : RaiseLimit("processes and threads", RLIMIT_NPROC, 'u') + ", or lower --threads";
    default:
      return "";
  }
}

int LikelyShortage() {
  // Nearly every system has some limit on threads, so only a low one is suspect.
  constexpr rlim_t kFewThreads = 1024;
  if (!RaiseAddressSpace().empty()) return ENOMEM;
  return SoftLimit(RLIMIT_NPROC) <= kFewThreads ? EAGAIN : 0;
}

bool FileSizeIsLimited() { return SoftLimit(RLIMIT_FSIZE) != RLIM_INFINITY; }

uint64_t RaiseOpenFileLimit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
  return SoftLimit(RLIMIT_NOFILE);
}

}  // namespace partload
