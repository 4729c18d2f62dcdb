#include "store/shell/local_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <ctime>

#include "base/error.h"

namespace partload::store {

bool RenameHere(const File& from_folder, const std::string& from, const File& to_folder,
                const std::string& to) {
  int result =
      renameat2(from_folder.fd(), from.c_str(), to_folder.fd(), to.c_str(), RENAME_NOREPLACE);
  if (result != 0 && errno == EINVAL) {
    // NFS and older ZFS lack the flag. rename() itself replaces only an empty directory.
    struct stat status{};
    if (fstatat(to_folder.fd(), to.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
      result = renameat(from_folder.fd(), from.c_str(), to_folder.fd(), to.c_str());
    } else if (fstatat(from_folder.fd(), from.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0) {
      errno = EEXIST;
    }
  }
  if (result == 0 || errno == ENOENT) return result == 0;
  throw SystemError(fmt::format("cannot rename {} to {} in {}", from, to, to_folder.name()));
}

void LinkTree(const std::string& from, const std::string& to) {
  struct stat status{};
  if (lstat(from.c_str(), &status) != 0) throw SystemError("cannot examine " + from);
  if (!S_ISDIR(status.st_mode)) {
    if (link(from.c_str(), to.c_str()) != 0) throw SystemError("cannot make the link " + to);
    return;
  }
  if (mkdir(to.c_str(), 0700) != 0) throw SystemError("cannot make " + to);
  const File folder = File::Open(to, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  for (const std::string& name : ListDirectory(from)) LinkTree(from + "/" + name, to + "/" + name);
  if ((geteuid() == 0 && fchown(folder.fd(), status.st_uid, status.st_gid) != 0) ||
      fchmod(folder.fd(), status.st_mode & ALLPERMS) != 0) {
    throw SystemError("cannot set the owner and mode of " + to);
  }
  folder.Sync();
}

std::string ModificationTime(const std::string& path) {
  struct stat status{};
  std::tm utc{};
  if (lstat(path.c_str(), &status) != 0 || gmtime_r(&status.st_mtime, &utc) == nullptr) return "";
  return fmt::format("{:04}-{:02}-{:02} {:02}:{:02}:{:02}.{:09} +0000\n", utc.tm_year + 1900,
                     utc.tm_mon + 1, utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec,
                     status.st_mtim.tv_nsec);
}

}  // namespace partload::store
