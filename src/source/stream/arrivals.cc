#include "source/stream/arrivals.h"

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
#include "source/glob.h"
#include "source/inputs.h"
#include "source/lake/tables.h"
#include "source/source.h"

namespace partload::source {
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
  const Patience patience;
  LakeFinder lakes(secrets_, patience);
  if (IsRemote(argument)) {
    try {
      std::vector<Input> objects = ListInputs({argument}, options_, secrets_);
      if (const auto table = std::ranges::find_if(objects, IsLake); table != objects.end())
        lakes.RefuseInStream(*table);
      return objects;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kUsage && Contains(error.message(), " matches ")) return {};
      throw;
    }
  }
  std::vector<Input> inputs;
  const OnLook note = [this](const std::string& path, bool listed) { folders_.Note(path, listed); };
  for (const std::string& path : ExpandLocal(argument, note)) {
    if (HasTemporaryName(path) || !chooser_.Wants(argument, path)) continue;
    char real[PATH_MAX];
    if (realpath(path.c_str(), real) == nullptr) continue;  // Moved away meanwhile.
    std::optional<Input> input = StatLocal(real, path);
    if (input) lakes.RefuseInStream(*input);
    if (input && input->repeatable) inputs.push_back(std::move(*input));
  }
  return inputs;
}

// Returns the files that are new, have changed, or have yet to arrive.
std::vector<Input> Arrivals::ListAll() {
  const SteadyClock::time_point start = SteadyClock::now();
  next_listing_ = start;  // In case this one fails.
  folders_.Restart();
  std::map<std::string, Seen> now;
  std::vector<Input> open;
  for (const std::string& argument : arguments_) {
    for (Input& input : List(argument)) {
      const auto [seen, fresh] = now.try_emplace(input.name);
      if (!fresh) continue;
      if (const auto before = seen_.find(input.name); before != seen_.end())
        seen->second = before->second;
      if (!seen->second.given || !seen->second.Matches(input)) open.push_back(std::move(input));
    }
  }
  seen_ = std::move(now);
  // A folder's time shows neither that a loaded file has changed, nor anything at all on some FUSE
  // file systems. Listing now and then does, in a small share of the time. A bucket has no times.
  constexpr int kPausePerListing = 500;
  constexpr SteadyClock::duration kLongestPause = std::chrono::minutes(1);
  if (std::ranges::none_of(arguments_, IsRemote))
    next_listing_ += std::min(kPausePerListing * (SteadyClock::now() - start), kLongestPause);
  return open;
}

std::vector<Input> Arrivals::RestatPending() {
  std::vector<Input> inputs;
  for (const Input& pending : pending_) {
    std::optional<Input> input = StatLocal(pending.name, pending.label);
    if (input && input->repeatable) inputs.push_back(std::move(*input));
  }
  return inputs;
}

bool Arrivals::HasArrived(const Input& input) {
  Seen& seen = seen_[input.name];
  if (!seen.Matches(input)) seen = {input.size, input.version, SteadyClock::now()};
  // An empty file is most likely one that is about to be written.
  seen.given = IsRemote(input.name) ||
               (input.size > 0 && Since(seen.since) >= settle_ && !IsOpenForWriting(input.name));
  return seen.given;
}

std::vector<Input> Arrivals::Poll() {
  const bool list = SteadyClock::now() >= next_listing_ || folders_.MayHaveChanged();
  std::vector<Input> inputs = list ? ListAll() : RestatPending();
  std::vector<Input> arrived;
  pending_.clear();
  for (Input& input : inputs) (HasArrived(input) ? arrived : pending_).push_back(std::move(input));
  waiting_ = std::ranges::count_if(pending_, [](const Input& input) { return input.size > 0; });
  return arrived;
}

}  // namespace partload::source
