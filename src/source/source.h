// The stored bytes of an input, wherever they are.
#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>

#include "base/error.h"
#include "base/file.h"
#include "model/batch.h"
#include "model/options.h"
#include "source/byte_stream.h"

namespace partload::source {

constexpr uint64_t kToTheEnd = std::numeric_limits<uint64_t>::max();
constexpr std::string_view kStandardInput = "-";

class Source {
 public:
  virtual ~Source() = default;

  // Whether size() is known and Open() takes any range. If not, it takes only the whole.
  virtual bool seekable() const = 0;
  virtual uint64_t size() const = 0;
  // The stream must not outlive the source. It throws kCheck once it sees that the input has
  // changed, at its end at the latest.
  virtual std::unique_ptr<ByteStream> Open(uint64_t begin, uint64_t end) const = 0;
  // For readers that bypass Open(): the regular file that holds the bytes, if there is one, and
  // the check to make afterwards.
  virtual const File* file() const { return nullptr; }
  virtual void CheckUnchanged() const {}
  // For a member of an archive: how many of the archive's bytes it has taken so far.
  virtual std::optional<uint64_t> stored_bytes() const { return std::nullopt; }

  std::string ReadRange(uint64_t begin, uint64_t end) const;

  // Makes a read that waits in another thread throw soon.
  void Cancel() const { cancelled_ = true; }
  void ThrowIfCancelled() const;

 private:
  mutable std::atomic<bool> cancelled_ = false;
};

// A local file, a pipe or standard input. Throws as OpenSource() does.
std::unique_ptr<Source> OpenLocal(const Input& input, const Secrets& secrets);

// Lets a pipe be read more than once. While `secrets` has a recording for it, each reader gets what
// that holds before the rest of the pipe. Until StopRecording(), it adds what it takes from the
// pipe. The result keeps the pipe open between readers, so that its writer goes on.
File RecordPipe(const Input& input, const std::string& path, Secrets& secrets);
void StopRecording(const Input& input, Secrets& secrets);

// A regular file that is already open, and that nobody else writes.
std::unique_ptr<Source> SourceOfFile(File file);

// A local file or pipe, or nothing if there is none at `path`.
std::optional<Input> StatLocal(const std::string& path, const std::string& label);

Error InputChanged(const std::string& label);

// `error`, starting with `label` unless it does already.
Error Labelled(const Error& error, const std::string& label);

// Reads `size` bytes; fewer only at the end.
size_t ReadFully(ByteStream& stream, char* buffer, size_t size);

// Copies up to `most` bytes, and returns how many there were.
uint64_t CopyStream(ByteStream& from, const File& to, uint64_t most = kToTheEnd);

// An empty file that is kept in memory.
File MakeMemoryFile();

}  // namespace partload::source
