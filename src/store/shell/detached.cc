// Each step has two forms: system calls for a local node, and a script for any other. The scripts
// keep to what GNU coreutils 8.22 and BusyBox both have, and store/node_trial.cc tries it all.
#include "store/shell/detached.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <filesystem>

#include "base/error.h"
#include "base/file.h"
#include "base/quote.h"
#include "base/text.h"
#include "model/manifest.h"
#include "store/shell/local_folder.h"

namespace partload::store {
namespace {

// Prints 1 if it moved $1 to $2, or 0 if $1 was missing. Only mv's status can show a move, since
// a look at the names afterwards would race with the server's own renames. That rules out -n, with
// which most releases succeed when they decline. Without it, rename() still refuses any $2 but an
// empty directory. After a failure it looks again, because $1 may have gone, and even come back.
constexpr std::string_view kMoveFunction = R"sh(
move() {
  for try in 1 2 3; do
    if [ ! -e "$1" ]; then echo 0; return; fi
    if [ -e "$2" ] || [ -L "$2" ]; then
      said="$2 exists"
    elif said=$(mv -T -- "$1" "$2" 2>&1); then
      echo 1
      return
    elif [ $? != 1 ]; then
      break
    fi
  done
  echo "$said" >&2
  return 1
}
)sh";

// Links $1 as $2, by way of $3. If mv fails because $2 has come meanwhile, that one is kept.
constexpr std::string_view kLinkFunction = R"sh(
link_copy() {
  if [ -e "$2" ] || [ ! -d "$1" ]; then return; fi
  cp -alT -- "$1" "$3" && flush_found "./$3" -type d && { mv -T -- "$3" "$2" || [ -e "$2" ]; } ||
    failed=1
  rm -rf -- "$3"
  [ -z "$failed" ]
}
failed=
)sh";

// Needs $from and $prefix. Between file systems mv would copy, and a kill could leave half a part.
constexpr std::string_view kTakeFrom = R"sh(
if [ "$(stat -L -c %d "$from")" != "$(stat -L -c %d .)" ]; then
  echo 'they are on different file systems' >&2
  exit 1
fi
find "$from/" -mindepth 1 -maxdepth 1 -name "$prefix*" -exec mv -t . {} +
flush "$from" .
)sh";

std::string CheckedName(const std::string& name) {
  if (name.empty() || name == "." || name == ".." || Contains(name, "/") ||
      name.find('\0') != std::string::npos) {
    throw Error(ErrorKind::kUsage, fmt::format("\"{}\" cannot be a name in detached/", name));
  }
  return name;
}

std::string NameWord(const std::string& name) { return ShellWord(CheckedName(name)); }

// A helper directory of the same part, so that cleaning up after the job finds it.
std::string LinkScratchName(const Detached::Move& move) {
  std::optional<StagedName> ours = StagedName::Parse(move.to);
  if (!ours) ours = StagedName::Parse(move.from);
  return fmt::format("{}-link{}", ours ? ours->ToString() : "partload", RandomHex(8));
}

File OpenFolder(const std::string& path) { return File::Open(path, O_RDONLY | O_DIRECTORY); }

// The server must be able to list it, whatever our umask.
void MakeEmptyHere(const std::string& path) {
  if (mkdir(path.c_str(), 0755) == 0) {
    if (fchmod(File::Open(path, O_RDONLY | O_NOFOLLOW).fd(), 0755) == 0) return;
  } else if (errno == EEXIST) {
    return;
  }
  throw SystemError("cannot make " + path).As(ErrorKind::kTemporary);
}

void LinkHere(const File& folder, const Detached::Move& move) {
  const std::string from = folder.name() + "/" + CheckedName(move.from);
  const std::string to = folder.name() + "/" + CheckedName(move.to);
  if (PathExists(to) || !IsDirectory(from)) return;
  const std::string scratch = LinkScratchName(move);
  try {
    LinkTree(from, folder.name() + "/" + scratch);
    RenameHere(folder, scratch, folder, move.to);
  } catch (const Error&) {
    RemoveTree(folder.name() + "/" + scratch);
    if (!PathExists(to)) throw;
  }
}

void Unpack(const std::string& archive, const std::string& into) {
  // GNU tar would read backslashes in a path as escapes, so it is given no path.
  const RunResult result =
      RunProgram({"sh", "-c", R"(exec <"$1" && cd "$2" && tar -xof -)", "sh", archive, into},
                 {.timeout = std::chrono::hours(1)});
  if (result.status == 0) return;
  throw Error(ErrorKind::kTemporary,
              fmt::format("cannot unpack {}: {}", archive, Trim(result.err)));
}

}  // namespace

Detached::Detached(Node& node, const std::string& data_path) : node_(node) {
  if (data_path.empty()) {
    throw Error(ErrorKind::kCheck, "the table has no folder on a plain local disk",
                "use --method insert");
  }
  path_ = node.HostPath(data_path + (data_path.ends_with('/') ? "detached" : "/detached"));
}

std::string Detached::RunInside(const std::string& action, Call call) {
  // The last test fails if the table was dropped meanwhile, which makes every name look missing.
  call.script = fmt::format(
      "set -e\ncd {0}\n{1}\n[ -d {0} ] || {{ echo 'the folder has gone' >&2; exit 1; }}",
      ShellWord(path_), call.script);
  RunResult result = node_.Exchange(call);
  if (result.status == 0) return std::move(result.out);
  const bool temporary = Contains(result.err, "No space left on device") || result.status > 128;
  throw Error(temporary ? ErrorKind::kTemporary : ErrorKind::kOther,
              fmt::format("cannot {} {} on {}: {}", action, path_, node_.name(), Trim(result.err)));
}

bool Detached::Exists() {
  return node_.local() ? access(path_.c_str(), F_OK) == 0
                       : node_.Run("[ ! -d " + ShellWord(path_) + " ] || echo yes").out == "yes\n";
}

std::vector<std::string> Detached::List() {
  if (node_.local()) return ListDirectory(path_);
  std::vector<std::string> names =
      Split(RunInside("list", {.script = "QUOTING_STYLE=literal ls -A"}), '\n');
  std::erase(names, "");
  return names;
}

std::vector<bool> Detached::Rename(const std::vector<Move>& moves) {
  std::vector<bool> moved;
  if (node_.local()) {
    const File folder = OpenFolder(path_);
    for (const Move& move : moves) {
      moved.push_back(RenameHere(folder, CheckedName(move.from), folder, CheckedName(move.to)));
    }
    folder.Sync();
    if (!IsDirectory(path_)) throw Error(ErrorKind::kOther, path_ + " has gone");
    return moved;
  }
  std::string script(kMoveFunction);
  for (const Move& move : moves) {
    script += fmt::format("move {} {}\n", NameWord(move.from), NameWord(move.to));
  }
  for (const char c : RunInside("rename in", {.script = script + "flush ."})) {
    if (c != '\n') moved.push_back(c == '1');
  }
  PARTLOAD_CHECK(moved.size() == moves.size());
  return moved;
}

void Detached::Link(const std::vector<Move>& moves) {
  if (node_.local()) {
    const File folder = OpenFolder(path_);
    for (const Move& move : moves) LinkHere(folder, move);
    folder.Sync();
    return;
  }
  std::string script(kLinkFunction);
  for (const Move& move : moves) {
    script += fmt::format("link_copy {} {} {}; echo\n", NameWord(move.from), NameWord(move.to),
                          LinkScratchName(move));
  }
  RunInside("make links in", {.script = script + "flush ."});
}

void Detached::MakeEmpty(const std::vector<std::string>& names) {
  if (node_.local()) {
    for (const std::string& name : names) MakeEmptyHere(path_ + "/" + CheckedName(name));
    return;
  }
  std::string script = "mkdir -p -m 755 --";
  for (const std::string& name : names) script += " " + NameWord(name);
  try {
    if (!names.empty()) RunInside("write to", {.script = script});
  } catch (const Error& error) {
    throw error.kind() == ErrorKind::kOther ? error.As(ErrorKind::kTemporary) : error;
  }
}

void Detached::TakeFrom(const Detached& other, const std::string& prefix) {
  if (node_.local()) {
    const File from = OpenFolder(other.path_);
    const File to = OpenFolder(path_);
    for (const std::string& name : ListDirectory(other.path_)) {
      if (name.starts_with(prefix)) RenameHere(from, name, to, name);
    }
    from.Sync();
    to.Sync();
    return;
  }
  RunInside("move parts from " + other.path_ + " to",
            {.script = fmt::format("from={} prefix={}{}", ShellWord(other.path_), ShellWord(prefix),
                                   kTakeFrom)});
}

void Detached::Remove(const std::vector<std::string>& names) {
  if (node_.local()) {
    OpenFolder(path_);
    for (const std::string& name : names) RemoveTree(path_ + "/" + CheckedName(name));
    return;
  }
  constexpr size_t kNamesPerCommand = 100;
  std::string script;
  for (size_t i = 0; i < names.size(); ++i) {
    script += (i % kNamesPerCommand == 0 ? "\necho; rm -rf -- " : " ") + NameWord(names[i]);
  }
  RunInside("remove from", {.script = script});
}

void Detached::Sync() {
  if (node_.local()) {
    SyncDirectory(path_);
    SyncDirectory(ParentPath(path_));
    return;
  }
  RunInside("sync", {.script = "flush . " + ShellWord(ParentPath(path_))});
}

void Detached::SyncTable() {
  if (node_.local()) {
    if (syncfs(OpenFolder(path_).fd()) == 0) return;
    throw SystemError("cannot sync the disk of " + path_).As(ErrorKind::kTemporary);
  }
  const RunResult result = node_.Run("flush_disk " + ShellWord(path_));
  if (result.status != 0) throw Error(ErrorKind::kTemporary, std::string(Trim(result.err)));
}

std::string Detached::ReadIfThere(const std::string& path) {
  if (node_.local()) return access(path.c_str(), R_OK) == 0 ? ReadFile(path) : "";
  RunResult result = node_.Run("cat " + ShellWord(path));
  return result.status == 0 ? std::move(result.out) : "";
}

std::string Detached::ChecksumsOf(const std::string& name) {
  return ReadIfThere(path_ + "/" + CheckedName(name) + "/checksums.txt");
}

std::string Detached::ChecksumsAt(const std::string& part_path) {
  return ReadIfThere(node_.HostPath(part_path) + "/checksums.txt");
}

// The server writes this file when it creates a table, and never again. Journals and ledgers hold
// a fingerprint of the text, so its form must not change.
std::string Detached::TableBirth() {
  const std::string path = ParentPath(path_) + "/format_version.txt";
  if (node_.local()) return ModificationTime(path);
  RunResult result = node_.Run("TZ=UTC stat -c %y " + ShellWord(path));
  return result.status == 0 ? std::move(result.out) : "";
}

void Detached::Fetch(const std::string& name, const std::string& local_path) {
  if (PathExists(local_path)) throw Error(ErrorKind::kOther, local_path + " exists");
  const TempDir scratch(ParentPath(AbsolutePath(local_path)));
  const std::string unpacked = scratch.path() + "/part";
  MakeDirectories(unpacked);
  if (node_.local()) {
    std::error_code code;
    std::filesystem::copy(path_ + "/" + CheckedName(name), unpacked,
                          std::filesystem::copy_options::recursive, code);
    if (code) {
      throw Error(code == std::errc::no_space_on_device ? ErrorKind::kTemporary : ErrorKind::kOther,
                  fmt::format("cannot copy {} from {}: {}", name, path_, code.message()));
    }
  } else {
    const File archive = File::Create(scratch.path() + "/archive");
    RunInside("copy " + name + " from",
              {.script = fmt::format("tar -cf - -C ./{} .", NameWord(name)),
               .drain = [&](std::string_view bytes) { archive.Write(bytes); }});
    Unpack(archive.name(), unpacked);
  }
  RenamePath(unpacked, local_path);
}

Detached::Space Detached::DiskSpace() {
  if (node_.local()) {
    struct statvfs status{};
    if (statvfs(path_.c_str(), &status) != 0) throw SystemError("cannot examine " + path_);
    return {status.f_bavail * status.f_frsize, status.f_blocks * status.f_frsize};
  }
  const std::vector<std::string> words =
      Split(Trim(RunInside("examine", {.script = "stat -f -c '%a %b %S' ."})), ' ');
  const auto number = [&](size_t index) { return ParseUnsigned(words.at(index)).value(); };
  return {number(0) * number(2), number(1) * number(2)};
}

}  // namespace partload::store
