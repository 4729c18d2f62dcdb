#include "base/file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "base/start_folder.h"
#include "base/text.h"

namespace partload {
namespace {

namespace fs = std::filesystem;

void ThrowIfFailed(const std::error_code& code, const std::string& action) {
  if (!code) return;
  errno = code.value();
  throw SystemError(action);
}

}  // namespace

File& File::operator=(File&& other) noexcept {
  std::swap(fd_, other.fd_);
  std::swap(name_, other.name_);
  other.Close();
  return *this;
}

File File::Open(const std::string& path, int flags, int mode) {
  const int fd = open(path.c_str(), flags | O_CLOEXEC, mode);
  if (fd < 0) throw SystemError("cannot open " + path);
  return {fd, path};
}

File File::OpenToRead(const std::string& path) { return Open(path, O_RDONLY); }

File File::Create(const std::string& path, int mode) {
  return Open(path, O_WRONLY | O_CREAT | O_TRUNC, mode);
}

std::pair<File, File> File::Pipe() {
  std::array<int, 2> fds{};
  if (pipe2(fds.data(), O_CLOEXEC) != 0) throw SystemError("cannot make a pipe");
  return {File(fds[0], "a pipe"), File(fds[1], "a pipe")};
}

uint64_t File::Size() const {
  struct stat status{};
  if (fstat(fd_, &status) != 0) throw SystemError("cannot examine " + name_);
  return status.st_size;
}

size_t File::Read(char* buffer, size_t size) const {
  const ssize_t count = TEMP_FAILURE_RETRY(read(fd_, buffer, size));
  if (count < 0) throw SystemError("cannot read " + name_);
  return count;
}

size_t File::ReadAt(uint64_t offset, char* buffer, size_t size) const {
  size_t done = 0;
  while (done < size) {
    const ssize_t count = TEMP_FAILURE_RETRY(pread(fd_, buffer + done, size - done, offset + done));
    if (count < 0) throw SystemError("cannot read " + name_);
    if (count == 0) break;
    done += count;
  }
  return done;
}

void File::Write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(fd_, bytes.data(), bytes.size()));
    if (count < 0) throw SystemError("cannot write " + name_);
    bytes.remove_prefix(count);
  }
}

void File::Sync() const {
  if (fsync(fd_) != 0) throw SystemError("cannot sync " + name_);
}

bool File::TryLock() const {
  if (flock(fd_, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno == EWOULDBLOCK) return false;
  throw SystemError("cannot lock " + name_);
}

void File::Close() {
  if (fd_ >= 0) close(std::exchange(fd_, -1));
}

File MakeScratchFile(const std::string& directory) {
  MakeDirectories(directory);
  const std::string path = directory + "/scratch-" + RandomHex(16);
  File file = File::Open(path, O_RDWR | O_CREAT | O_EXCL);
  unlink(path.c_str());
  return file;
}

std::string ReadFile(const std::string& path) {
  const File file = File::OpenToRead(path);
  std::string bytes;
  std::array<char, 16384> buffer{};
  while (const size_t count = file.Read(buffer.data(), buffer.size())) {
    bytes.append(buffer.data(), count);
  }
  return bytes;
}

void WriteFile(const std::string& path, std::string_view bytes, int mode) {
  File::Create(path, mode).Write(bytes);
}

void WriteFileDurably(const std::string& path, std::string_view bytes, int mode) {
  const std::string temporary = path + ".tmp" + RandomHex(8);
  try {
    const File file = File::Create(temporary, mode);
    file.Write(bytes);
    file.Sync();
    RenamePath(temporary, path);
  } catch (const Error&) {
    unlink(temporary.c_str());
    throw;
  }
  SyncDirectory(ParentPath(AbsolutePath(path)));
}

bool PathExists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

bool IsDirectory(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

std::string AbsolutePath(const std::string& path) {
  return fs::absolute(fs::path(FolderLeft().value_or("")) / path).lexically_normal().string();
}

std::string ParentPath(const std::string& path) { return fs::path(path).parent_path().string(); }

std::string BaseName(const std::string& path) { return fs::path(path).filename().string(); }

void MakeDirectories(const std::string& path) {
  std::error_code code;
  fs::create_directories(path, code);
  ThrowIfFailed(code, "cannot make the folder " + path);
}

std::vector<std::string> ListDirectory(const std::string& path) {
  std::error_code code;
  std::vector<std::string> names;
  for (fs::directory_iterator it(path, code), end; !code && it != end; it.increment(code)) {
    names.push_back(it->path().filename().string());
  }
  ThrowIfFailed(code, "cannot list " + path);
  std::sort(names.begin(), names.end());
  return names;
}

void SyncDirectory(const std::string& path) { File::Open(path, O_RDONLY | O_DIRECTORY).Sync(); }

void RenamePath(const std::string& from, const std::string& to) {
  if (rename(from.c_str(), to.c_str()) != 0) {
    throw SystemError("cannot rename " + from + " to " + to);
  }
}

void RemoveTree(const std::string& path) {
  std::error_code code;
  fs::remove_all(path, code);
  ThrowIfFailed(code, "cannot remove " + path);
}

uint64_t FreeBytes(const std::string& path) {
  struct statvfs status{};
  if (statvfs(path.c_str(), &status) != 0) throw SystemError("cannot examine " + path);
  return static_cast<uint64_t>(status.f_bavail) * status.f_frsize;
}

bool IsInMemory(const std::string& path) {
  struct statfs status{};
  if (statfs(path.c_str(), &status) != 0) throw SystemError("cannot examine " + path);
  return status.f_type == TMPFS_MAGIC || status.f_type == RAMFS_MAGIC;
}

TempDir::TempDir(const std::string& parent, std::string_view prefix) {
  const std::string folder = AbsolutePath(parent.empty() ? SystemTempDir() : parent);
  MakeDirectories(folder);
  path_ = (fs::path(folder) / prefix).string() + "XXXXXX";
  if (mkdtemp(path_.data()) == nullptr) throw SystemError("cannot make a folder in " + folder);
}

TempDir::~TempDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string SystemTempDir() {
  const char* folder = std::getenv("TMPDIR");
  return folder == nullptr || *folder == '\0' ? "/tmp" : folder;
}

}  // namespace partload
