// What a commit does for every part has a second form in system calls, for a local node.
#include "remote/detached.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <cstdio>

#include "base/error.h"
#include "base/file.h"
#include "base/quote.h"
#include "base/text.h"
#include "plan/manifest.h"

namespace partload::remote {
namespace {

// Prints 1 if it moved $1 to $2, or 0 if $1 was missing. Whether `mv -n` fails when it declines
// depends on its release, so only the line that -v prints shows a move. A look at the names
// afterwards would race with the server's own renames.
constexpr std::string_view kMoveFunction = R"sh(
move() {
  if [ -e "$2" ] || [ -L "$2" ]; then
    if [ -e "$1" ]; then echo "$2 exists" >&2; return 1; fi
    echo 0
  elif said=$(mv -nvT -- "$1" "$2" 2>&1); then
    case $said in *" -> "*) echo 1 ;; *) echo "$2 exists" >&2; return 1 ;; esac
  else
    case $said in *"No such file or directory") echo 0 ;; *) echo "$said" >&2; return 1 ;; esac
  fi
}
)sh";

// Links $1 as $2, by way of $3.
constexpr std::string_view kLinkFunction = R"sh(
link_copy() {
  if [ -e "$2" ] || [ ! -d "$1" ]; then return; fi
  cp -alT -- "$1" "$3" && find "./$3" -type d -exec sync {} + && mv -nT -- "$3" "$2" || failed=1
  rm -rf -- "$3"
  [ -z "$failed" ]
}
failed=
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

bool RenameHere(const File& folder, const Detached::Move& move) {
  CheckedName(move.from);
  CheckedName(move.to);
  const char* from = move.from.c_str();
  const char* to = move.to.c_str();
  int result = renameat2(folder.fd(), from, folder.fd(), to, RENAME_NOREPLACE);
  if (result != 0 && errno == EINVAL) {
    // NFS and older ZFS lack the flag. rename() itself replaces only an empty directory.
    struct stat status{};
    if (fstatat(folder.fd(), to, &status, AT_SYMLINK_NOFOLLOW) == 0) {
      errno = EEXIST;
    } else {
      result = renameat(folder.fd(), from, folder.fd(), to);
    }
  }
  if (result == 0 || errno == ENOENT) return result == 0;
  throw SystemError(fmt::format("cannot rename {} to {} in {}", from, to, folder.name()));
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
    const File folder = File::Open(path_, O_RDONLY | O_DIRECTORY);
    for (const Move& move : moves) moved.push_back(RenameHere(folder, move));
    folder.Sync();
    if (!IsDirectory(path_)) throw Error(ErrorKind::kOther, path_ + " has gone");
    return moved;
  }
  std::string script(kMoveFunction);
  for (const Move& move : moves) {
    script += fmt::format("move {} {}\n", NameWord(move.from), NameWord(move.to));
  }
  for (const char c : RunInside("rename in", {.script = script + "sync ."})) {
    if (c != '\n') moved.push_back(c == '1');
  }
  PARTLOAD_CHECK(moved.size() == moves.size());
  return moved;
}

void Detached::Link(const std::vector<Move>& moves) {
  std::string script(kLinkFunction);
  for (const Move& move : moves) {
    script += fmt::format("link_copy {} {} {}; echo\n", NameWord(move.from), NameWord(move.to),
                          LinkScratchName(move));
  }
  RunInside("make links in", {.script = script + "sync ."});
}

void Detached::MakeEmpty(const std::vector<std::string>& names) {
  std::string script = "mkdir -p -m 755 --";
  for (const std::string& name : names) script += " " + NameWord(name);
  try {
    if (!names.empty()) RunInside("write to", {.script = script});
  } catch (const Error& error) {
    throw error.kind() == ErrorKind::kOther ? error.As(ErrorKind::kTemporary) : error;
  }
}

void Detached::TakeFrom(const Detached& other, const std::string& prefix) {
  // Between file systems, mv would copy, and a kill could leave half a part.
  RunInside("move parts from " + other.path_ + " to",
            {.script = fmt::format(
                 "[ \"$(stat -L -c %d {0})\" = \"$(stat -L -c %d .)\" ] || "
                 "{{ echo 'they are on different file systems' >&2; exit 1; }}\n"
                 "find {0}/ -mindepth 1 -maxdepth 1 -name {1} -exec mv -t . {{}} +; sync {0} .",
                 ShellWord(other.path_), ShellWord(prefix + "*"))});
}

void Detached::Remove(const std::vector<std::string>& names) {
  if (node_.local()) {
    File::Open(path_, O_RDONLY | O_DIRECTORY);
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
  RunInside("sync", {.script = "sync . " + ShellWord(ParentPath(path_))});
}

void Detached::SyncTable() {
  const RunResult result = node_.Run("sync -f " + ShellWord(path_));
  if (result.status != 0) throw Error(ErrorKind::kTemporary, std::string(Trim(result.err)));
}

std::string Detached::ReadIfThere(const std::string& path) {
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
  RunResult result =
      node_.Run("TZ=UTC stat -c %y " + ShellWord(ParentPath(path_) + "/format_version.txt"));
  return result.status == 0 ? std::move(result.out) : "";
}

void Detached::Fetch(const std::string& name, const std::string& local_path) {
  if (PathExists(local_path)) throw Error(ErrorKind::kOther, local_path + " exists");
  const TempDir scratch(ParentPath(AbsolutePath(local_path)));
  const File archive = File::Create(scratch.path() + "/archive");
  RunInside("copy " + name + " from",
            {.script = fmt::format("tar -cf - -C ./{} .", NameWord(name)),
             .drain = [&](std::string_view bytes) { archive.Write(bytes); }});
  const std::string unpacked = scratch.path() + "/part";
  MakeDirectories(unpacked);
  const RunResult result =
      RunProgram({"tar", "--no-same-owner", "--no-unquote", "-C", unpacked, "-xf", archive.name()},
                 {.timeout = std::chrono::hours(1)});
  if (result.status != 0) {
    throw Error(ErrorKind::kTemporary, fmt::format("cannot unpack {}: {}", name, Trim(result.err)));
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

}  // namespace partload::remote
