#include "source/source.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/interrupt.h"
#include "base/text.h"

namespace partload::source {
namespace {

std::string VersionOfFile(const struct stat& status) {
  return fmt::format("{}.{:09}", status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

class FileSource : public Source {
 public:
  FileSource(File file, Input input) : file_(std::move(file)), input_(std::move(input)) {}

  bool seekable() const override { return true; }
  uint64_t size() const override { return input_.size; }
  const File* file() const override { return &file_; }

  std::unique_ptr<ByteStream> Open(uint64_t begin, uint64_t end) const override {
    return std::make_unique<Stream>(*this, begin, std::min(end, size()));
  }

  void CheckUnchanged() const override {
    if (input_.version.empty()) return;
    struct stat status{};
    if (fstat(file_.fd(), &status) != 0) throw SystemError("cannot look at " + input_.label);
    if (static_cast<uint64_t>(status.st_size) != size() ||
        VersionOfFile(status) != input_.version) {
      throw InputChanged(input_.label);
    }
  }

 private:
  class Stream : public ByteStream {
   public:
    Stream(const FileSource& source, uint64_t begin, uint64_t end)
        : source_(source), at_(std::min(begin, end)), end_(end) {}

    size_t Read(char* buffer, size_t size) override {
      const size_t wanted = std::min<uint64_t>(size, end_ - at_);
      if (wanted == 0) return 0;
      if (source_.file_.ReadAt(at_, buffer, wanted) != wanted) {
        throw InputChanged(source_.input_.label);
      }
      // After each read, so that no byte of another version is ever parsed and blamed.
      source_.CheckUnchanged();
      at_ += wanted;
      return wanted;
    }

   private:
    const FileSource& source_;
    uint64_t at_;
    uint64_t end_;
  };

  File file_;
  Input input_;
};

class PipeSource : public Source {
 public:
  explicit PipeSource(File file) : file_(std::move(file)) {
    constexpr int kPipeBytes = 1 << 20;  // Fewer switches to the writer; it is fine if this fails.
    fcntl(file_.fd(), F_SETPIPE_SZ, kPipeBytes);
  }

  bool seekable() const override { return false; }
  uint64_t size() const override { return 0; }
  std::unique_ptr<ByteStream> Open(uint64_t /*begin*/, uint64_t /*end*/) const override {
    return std::make_unique<Stream>(*this);
  }

 private:
  class Stream : public ByteStream {
   public:
    explicit Stream(const PipeSource& source) : source_(source) {}

    size_t Read(char* buffer, size_t size) override {
      if (ended_) return 0;
      pollfd ready{.fd = source_.file_.fd(), .events = POLLIN};
      do {
        source_.ThrowIfCancelled();
      } while (poll(&ready, 1, 100) <= 0);
      const size_t count = source_.file_.Read(buffer, size);
      ended_ = count == 0;
      return count;
    }

   private:
    const PipeSource& source_;
    bool ended_ = false;
  };

  File file_;
};

}  // namespace

std::string Source::ReadRange(uint64_t begin, uint64_t end) const {
  std::string bytes(end - begin, '\0');
  bytes.resize(ReadFully(*Open(begin, end), bytes.data(), bytes.size()));
  return bytes;
}

void Source::ThrowIfCancelled() const {
  ThrowIfInterrupted();
  if (cancelled_) throw Error(ErrorKind::kInterrupted, "the read was cancelled");
}

std::unique_ptr<Source> OpenLocal(const Input& input, const Secrets& secrets) {
  if (input.name == kStandardInput) {
    const int fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    if (fd < 0) throw SystemError("cannot read standard input");
    return std::make_unique<PipeSource>(File(fd, input.label));
  }
  if (!input.repeatable) {
    const auto path = secrets.source.find(input.name);
    return std::make_unique<PipeSource>(
        File::OpenToRead(path == secrets.source.end() ? input.name : path->second));
  }
  const int fd = open(input.name.c_str(), O_RDONLY | O_CLOEXEC);
  if (fd < 0 && errno == ENOENT) throw Error(ErrorKind::kCheck, input.label + " is gone");
  if (fd < 0) throw SystemError("cannot read " + input.label);
  auto source = std::make_unique<FileSource>(File(fd, input.label), input);
  source->CheckUnchanged();
  return source;
}

std::unique_ptr<Source> SourceOfFile(File file) {
  Input input{.label = file.name(), .size = file.Size()};
  return std::make_unique<FileSource>(std::move(file), std::move(input));
}

std::optional<Input> StatLocal(const std::string& path, const std::string& label) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) {
    if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
    throw SystemError("cannot look at " + label).As(ErrorKind::kUsage);
  }
  if (!S_ISREG(status.st_mode)) return Input{.name = path, .label = label, .repeatable = false};
  return Input{path, label, static_cast<uint64_t>(status.st_size), VersionOfFile(status)};
}

Error InputChanged(const std::string& label) {
  return {ErrorKind::kCheck, label + " changed while it was being loaded",
          "load it once it is complete"};
}

Error Labelled(const Error& error, const std::string& label) {
  return error.message().starts_with(label) ? error : error.Within(label);
}

size_t ReadFully(ByteStream& stream, char* buffer, size_t size) {
  size_t filled = 0;
  while (filled < size) {
    const size_t count = stream.Read(buffer + filled, size - filled);
    if (count == 0) break;
    filled += count;
  }
  return filled;
}

uint64_t CopyStream(ByteStream& from, const File& to, uint64_t most) {
  const size_t size = std::min(most, 256 * kKiB);
  const auto buffer = std::make_unique_for_overwrite<char[]>(size);
  uint64_t copied = 0;
  while (copied < most) {
    const size_t count = from.Read(buffer.get(), std::min(size, most - copied));
    if (count == 0) break;
    to.Write({buffer.get(), count});
    copied += count;
  }
  return copied;
}

File MakeMemoryFile() {
  const int fd = memfd_create("input", MFD_CLOEXEC);
  if (fd < 0) throw SystemError("cannot make a file in memory");
  return {fd, "a file in memory"};
}

File MakeScratchFile(const std::string& directory) {
  MakeDirectories(directory);
  const std::string path = directory + "/input-" + RandomHex(16);
  File file = File::Open(path, O_RDWR | O_CREAT | O_EXCL);
  unlink(path.c_str());
  return file;
}

}  // namespace partload::source
