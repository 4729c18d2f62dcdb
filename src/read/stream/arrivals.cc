#include "read/stream/arrivals.h"

#include <fcntl.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>

#include "base/file.h"
#include "base/text.h"
#include "read/glob.h"
#include "read/source.h"

namespace partload::read {
namespace {

bool HasTemporaryName(const std::string& path) {
  constexpr std::array<std::string_view, 9> kEndings = {".tmp",        ".temp",      ".part",
                                                        ".partial",    ".filepart",  ".crdownload",
                                                        ".inprogress", "._copying_", "~"};
  const std::string name = Lower(path);
  return std::ranges::any_of(kEndings, [&](auto ending) { return name.ends_with(ending); });
}

// NFS and SMB refuse a lease that their server has not delegated, whether or not anyone writes.
bool OnNetwork(const File& file) {
  struct statfs system = {};
  if (fstatfs(file.fd(), &system) != 0) return false;
  const auto type = static_cast<uint32_t>(system.f_type);
  return type == 0x6969 || type == 0xFF534D42 || type == 0xFE534D42;
}

// The kernel refuses a read lease while any process has the file open for writing. It tells only
// the file's owner and root, and only of writers on this machine.
bool IsOpenForWriting(const std::string& path) {
  const File file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK), path);
  if (file.fd() < 0) return errno == ENOENT || errno == EWOULDBLOCK;
  // A writer that comes during the lease signals its holder. This signal is ignored by default.
  fcntl(file.fd(), F_SETSIG, SIGURG);
  if (fcntl(file.fd(), F_SETLEASE, F_RDLCK) != 0) return errno == EAGAIN && !OnNetwork(file);
  fcntl(file.fd(), F_SETLEASE, F_UNLCK);
  return false;
}

bool IsRemote(const std::string& argument) { return Contains(argument, "://"); }

}  // namespace

Arrivals::Arrivals(std::vector<std::string> arguments, ReadOptions options, Duration settle,
                   Secrets& secrets)
    : arguments_(std::move(arguments)),
      options_(std::move(options)),
      chooser_(options_.files),
      settle_(settle),
      secrets_(secrets) {
  for (std::string& argument : arguments_) {
    if (argument.starts_with("file://")) argument.erase(0, 7);
    if (IsRemote(argument) || IsDirectory(argument) || HasWildcards(argument) ||
        Contains(argument, "{"))
      continue;
    throw Error(ErrorKind::kUsage,
                argument + (PathExists(argument) ? " is not a folder" : " does not exist"),
                "follow a folder, a pattern in quotes, kafka://..., or - (as in: tail -F FILE | "
                "partload ...)");
  }
}

std::vector<Input> Arrivals::List(const std::string& argument) {
  if (IsRemote(argument)) {
    try {
      return ListInputs({argument}, options_, secrets_);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kUsage && Contains(error.message(), " matches ")) return {};
      throw;
    }
  }
  std::vector<Input> inputs;
  for (const std::string& path : ExpandLocal(argument)) {
    if (HasTemporaryName(path) || !chooser_.Wants(argument, path)) continue;
    char real[PATH_MAX];
    if (realpath(path.c_str(), real) == nullptr) continue;  // Moved away meanwhile.
    std::optional<Input> input = StatLocal(real, path);
    // An empty file is most likely one that is about to be written.
    if (input && input->repeatable && input->size > 0) inputs.push_back(std::move(*input));
  }
  return inputs;
}

std::vector<Input> Arrivals::Poll() {
  std::map<std::string, Seen> now;
  std::vector<Input> arrived;
  uint64_t waiting = 0;
  for (const std::string& argument : arguments_) {
    for (Input& input : List(argument)) {
      if (now.contains(input.name)) continue;
      const auto before = seen_.find(input.name);
      const bool same = before != seen_.end() && before->second.size == input.size &&
                        before->second.version == input.version;
      Seen& seen = now[input.name] =
          same ? before->second : Seen{input.size, input.version, Clock::now()};
      if (seen.given) continue;
      seen.given =
          IsRemote(argument) || (Since(seen.since) >= settle_ && !IsOpenForWriting(input.name));
      if (seen.given) {
        arrived.push_back(std::move(input));
      } else {
        ++waiting;
      }
    }
  }
  seen_ = std::move(now);
  waiting_ = waiting;
  return arrived;
}

}  // namespace partload::read
