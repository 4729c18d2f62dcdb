#include "source/stream/folder_watch.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

namespace partload::source {
namespace {

// Two changes this close together may leave a folder with the same time. So its time is trusted
// only after it has been listed once more, this much later.
constexpr Duration kCoarsestFileTime = std::chrono::seconds(2);

}  // namespace

FolderWatch::Stamp FolderWatch::StampOf(const std::string& path, bool listed) {
  struct statx status{};
  // Without the flag, NFS may answer from a cache that is a minute old.
  if (statx(AT_FDCWD, path.c_str(), AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &status) != 0)
    return {};
  if (!listed) status.stx_mtime = status.stx_ctime = {};
  return {status.stx_dev_major,    status.stx_dev_minor,     static_cast<int64_t>(status.stx_ino),
          status.stx_mtime.tv_sec, status.stx_mtime.tv_nsec, status.stx_ctime.tv_sec,
          status.stx_ctime.tv_nsec};
}

void FolderWatch::Restart() { before_ = std::exchange(noted_, {}); }

void FolderWatch::Note(const std::string& path, bool listed) {
  const std::pair key(path, listed);
  if (noted_.contains(key)) return;
  Noted now{StampOf(path, listed), SteadyClock::now()};
  const auto before = before_.find(key);
  if (before != before_.end() && before->second.stamp == now.stamp)
    now.since = before->second.since;
  now.trusted = !listed || Since(now.since) >= kCoarsestFileTime;
  noted_[key] = now;
}

bool FolderWatch::MayHaveChanged() const {
  return std::ranges::any_of(noted_, [](const auto& entry) {
    const auto& [key, noted] = entry;
    return (!noted.trusted && Since(noted.since) >= kCoarsestFileTime) ||
           StampOf(key.first, key.second) != noted.stamp;
  });
}

}  // namespace partload::source
