#include "worker/work_dir.h"

#include <sys/stat.h>
#include <unistd.h>

#include <ctime>

#include "base/error.h"

namespace partload::worker {
namespace {

constexpr std::string_view kWorkDirPrefix = "partload-run-";

void RemoveIfAbandoned(const std::string& folder) {
  struct stat status{};
  if (lstat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
      status.st_uid != getuid()) {
    return;
  }
  try {
    // Without its lock, a folder is one that is being made, unless it has been so for long.
    constexpr int kMakingSeconds = 3600;
    const std::string lock = folder + "/lock";
    if (PathExists(lock) ? File::OpenToRead(lock).TryLock()
                         : time(nullptr) - status.st_mtime > kMakingSeconds) {
      // The lock goes last, so that the next run finishes this if we are killed.
      for (const std::string& name : ListDirectory(folder)) {
        if (name != "lock") RemoveTree(folder + "/" + name);
      }
      RemoveTree(folder);
    }
  } catch (const Error&) {
    return;  // Another run is removing it too.
  }
}

}  // namespace

WorkDir::WorkDir(const std::string& parent) : folder_(parent, kWorkDirPrefix) {
  lock_ = File::Create(path() + "/locking");
  PARTLOAD_CHECK(lock_.TryLock());
  RenamePath(lock_.name(), path() + "/lock");
  RemoveAbandonedWorkDirs(ParentPath(path()));
}

void RemoveAbandonedWorkDirs(const std::string& parent) {
  const std::string place = parent.empty() ? SystemTempDir() : parent;
  if (!IsDirectory(place)) return;
  for (const std::string& name : ListDirectory(place)) {
    if (name.starts_with(kWorkDirPrefix)) {
      RemoveIfAbandoned(place + "/" + name);
    }
  }
}

}  // namespace partload::worker
