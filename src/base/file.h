// Local files. Every failure throws an Error that names the path.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace partload {

// Owns a descriptor, which children do not inherit.
class File {
 public:
  File() = default;
  // Takes `fd` over. `name` is for messages.
  File(int fd, std::string name) : fd_(fd), name_(std::move(name)) {}
  File(File&& other) noexcept { *this = std::move(other); }
  File& operator=(File&& other) noexcept;
  ~File() { Close(); }

  static File Open(const std::string& path, int flags, int mode = 0600);  // As open(2).
  static File OpenToRead(const std::string& path);
  static File Create(const std::string& path, int mode = 0600);  // Truncates.
  static std::pair<File, File> Pipe();                           // The reading end is first.

  int fd() const { return fd_; }
  const std::string& name() const { return name_; }
  uint64_t Size() const;

  // Returns what is there now; 0 only at the end.
  size_t Read(char* buffer, size_t size) const;
  // Returns less than `size` only at the end.
  size_t ReadAt(uint64_t offset, char* buffer, size_t size) const;
  void Write(std::string_view bytes) const;
  void Sync() const;
  // Takes an exclusive lock, held until the file is closed or the process dies. Does not wait.
  bool TryLock() const;
  void Close();

 private:
  int fd_ = -1;
  std::string name_;
};

// An empty file in `directory` that has no name, and so vanishes when it is closed.
File MakeScratchFile(const std::string& directory);

std::string ReadFile(const std::string& path);
void WriteFile(const std::string& path, std::string_view bytes, int mode = 0600);
// After a crash, `path` holds either what it held before or all of `bytes`.
void WriteFileDurably(const std::string& path, std::string_view bytes, int mode = 0600);

bool PathExists(const std::string& path);
bool IsDirectory(const std::string& path);
std::string AbsolutePath(const std::string& path);
std::string ParentPath(const std::string& path);
std::string BaseName(const std::string& path);

void MakeDirectories(const std::string& path);
std::vector<std::string> ListDirectory(const std::string& path);  // Names, sorted.
void SyncDirectory(const std::string& path);
void RenamePath(const std::string& from, const std::string& to);
void RemoveTree(const std::string& path);  // A missing path is no error.
uint64_t FreeBytes(const std::string& path);
bool IsInMemory(const std::string& path);  // On a tmpfs or a ramfs.

// A private directory, removed with its contents on destruction.
class TempDir {
 public:
  // Makes `parent`/`prefix`XXXXXX. An empty `parent` means SystemTempDir().
  explicit TempDir(const std::string& parent = "", std::string_view prefix = "partload-");
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

std::string SystemTempDir();  // $TMPDIR, or /tmp.

}  // namespace partload
