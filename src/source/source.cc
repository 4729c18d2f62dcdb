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

// Keys of Secrets::source.
std::string RecordingKey(const Input& input) { return "recording of " + input.name; }
std::string GrowingKey(const Input& input) { return "is recording " + input.name; }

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
  // `recording` may be closed. If `growing`, what is read from the pipe is appended to it.
  PipeSource(File file, File recording, bool growing)
      : file_(std::move(file)), recording_(std::move(recording)), growing_(growing) {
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
      const File& recording = source_.recording_;
      if (replaying_) {
        if (const size_t count = recording.Read(buffer, size)) return count;
        replaying_ = false;
      }
      const size_t count = source_.Take(buffer, size);
      if (source_.growing_) recording.Write({buffer, count});
      ended_ = count == 0;
      return count;
    }

   private:
    const PipeSource& source_;
    bool replaying_ = source_.recording_.fd() >= 0;
    bool ended_ = false;
  };

  // poll() never reports the end of a named pipe that was opened after its writer left. Such a pipe
  // is open without blocking, so a read can tell.
  size_t Take(char* buffer, size_t size) const {
    const bool blocks = (fcntl(file_.fd(), F_GETFL) & O_NONBLOCK) == 0;
    for (pollfd ready{.fd = file_.fd(), .events = POLLIN};;) {
      ThrowIfCancelled();
      if (poll(&ready, 1, 100) <= 0 && blocks) continue;
      const ssize_t count = ::read(file_.fd(), buffer, size);
      if (count >= 0) return count;
      if (errno != EAGAIN && errno != EINTR) throw SystemError("cannot read " + file_.name());
    }
  }

  File file_;
  File recording_;
  bool growing_;
};

File OpenPipe(const Input& input, const Secrets& secrets, int flags) {
  if (input.name == kStandardInput) {
    const int fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    if (fd < 0) throw SystemError("cannot read standard input");
    return {fd, input.label};
  }
  const auto path = secrets.source.find(input.name);
  return File::Open(path == secrets.source.end() ? input.name : path->second, O_RDONLY | flags);
}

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
  if (input.name == kStandardInput || !input.repeatable) {
    const auto recording = secrets.source.find(RecordingKey(input));
    if (recording == secrets.source.end())
      return std::make_unique<PipeSource>(OpenPipe(input, secrets, 0), File(), false);
    return std::make_unique<PipeSource>(OpenPipe(input, secrets, O_NONBLOCK),
                                        File::Open(recording->second, O_RDWR),
                                        secrets.source.contains(GrowingKey(input)));
  }
  const int fd = open(input.name.c_str(), O_RDONLY | O_CLOEXEC);
  if (fd < 0 && errno == ENOENT) throw Error(ErrorKind::kCheck, input.label + " is gone");
  if (fd < 0) throw SystemError("cannot read " + input.label);
  auto source = std::make_unique<FileSource>(File(fd, input.label), input);
  source->CheckUnchanged();
  return source;
}

File RecordPipe(const Input& input, const std::string& path, Secrets& secrets) {
  WriteFile(path, "");
  secrets.source[RecordingKey(input)] = path;
  secrets.source[GrowingKey(input)] = "1";
  return OpenPipe(input, secrets, 0);
}

void StopRecording(const Input& input, Secrets& secrets) {
  secrets.source.erase(GrowingKey(input));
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

}  // namespace partload::source
