#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/failpoint.h"
#include "base/file.h"
#include "base/quote.h"
#include "base/text.h"
#include "store/delivery.h"
#include "store/pacer.h"
#include "store/shell/ssh_node.h"
#include "store/tar_stream.h"

namespace partload::store {
namespace {

// The exit statuses of the scripts below.
constexpr int kNoRoomStatus = 70;
constexpr int kDamagedStatus = 71;
constexpr int kOccupiedStatus = 72;
constexpr int kNoSumToolStatus = 73;

// Reading and syncing print nothing, so they get the time that a disk this slow would need.
constexpr uint64_t kSlowestBytesPerMillisecond = 5000;

// Needs $need, $floor, $divisor, $highest, $least and $inbox. Ends inside the inbox.
constexpr std::string_view kOpenInbox = R"sh(
space=$(stat -f -c '%a %b %S' .)
set -- $space
if [ $floor -lt 0 ]; then floor=$(($2 * $3 / divisor < highest ? $2 * $3 / divisor : highest)); fi
if [ $floor -lt $least ]; then floor=$least; fi
if [ $(($1 * $3)) -lt $((need + floor)) ]; then echo $(($1 * $3)) $(($2 * $3)); exit 70; fi
umask 022
mkdir "$inbox"
cd "$inbox"
)sh";

// Needs $inbox, $sum and $expected. A part stays in the inbox if an earlier try, whose reply was
// lost, has already delivered it.
constexpr std::string_view kVerifyAndPublish = R"sh(
command -v $sum >/dev/null || exit 73
sums() { find . -type f -exec $sum {} + | sort; }
detached=$PWD
cd "$inbox"
chmod -R u=rwX,g=rX,o= .
if [ "$(id -u)" = 0 ]; then chown -R "$(stat -c %u:%g ..)" .; fi
flush_found . -mindepth 1 &
found=$(sums)
wait $!
if [ "$found" != "$expected" ]; then printf '%s\n' "$found"; exit 71; fi
printf '%s\0' * | xargs -0 mv -n -t "$detached" -- || true
for part in *; do
  if [ -d "$part" ]; then
    [ -d "$detached/$part" ]
    [ "$(cd "$part" && sums)" = "$(cd "$detached/$part" && sums)" ] || { echo "$part"; exit 72; }
  fi
done
cd "$detached"
rm -r "$inbox"
flush .
)sh";

std::string ScriptStart(const Delivery& delivery) {
  return fmt::format("set -e\ncd {}\ninbox={}\n", ShellWord(delivery.detached),
                     ShellWord("./" + delivery.inbox));
}

std::string OpenInboxScript(const Delivery& delivery) {
  return fmt::format("{}need={} floor={} divisor={} highest={} least={}{}", ScriptStart(delivery),
                     delivery.bytes, delivery.keep_free_bytes, kFloorDivisor, kHighestFloorBytes,
                     delivery.server_keeps_free, kOpenInbox);
}

void ThrowIfStepFailed(const Delivery& delivery, const std::string& step, const RunResult& result) {
  if (result.status == 0) return;
  const std::vector<std::string> words = Split(Trim(result.out), ' ');
  if (result.status == kNoRoomStatus && words.size() == 2) {
    throw NoRoom(delivery, {ParseUnsigned(words[0]).value(), ParseUnsigned(words[1]).value()});
  }
  // A tool that fails on one file fails on all, and says so for each.
  std::vector<std::string> lines = Split(Trim(result.err), '\n');
  lines.resize(std::min<size_t>(lines.size(), 3));
  const std::string said = Join(lines, "\n");
  const bool lasting = Contains(said, "Permission denied") || Contains(said, "Read-only") ||
                       Contains(said, "not found") || Contains(said, "subsystem request failed");
  throw Error(lasting ? ErrorKind::kOther : ErrorKind::kTemporary,
              fmt::format("{} failed in {} on {}: {}", step, delivery.detached, delivery.host,
                          said.empty() ? fmt::format("exit status {}", result.status) : said),
              lasting ? "mend that, or choose another --copy-method"
                      : "check that server's disk, then run the same command again");
}

void SendByTar(const Delivery& delivery, SshNode& node) {
  Pacer pacer(delivery.bytes_per_second);
  TarStream stream(delivery.items, pacer.piece_bytes());
  const Feed feed = [&] {
    const std::string_view piece = stream.Next();
    pacer.Pass(piece.size());
    return piece;
  };
  // Large reads speed GNU tar up. Others have no such flags, and ignore the variable.
  const std::string script = OpenInboxScript(delivery) + "TAR_OPTIONS='-B -b 256' tar -xmof -";
  ThrowIfStepFailed(delivery, "tar",
                    node.Exchange({.script = script, .feed = feed, .feed_bytes = stream.bytes()}));
}

// File by file, because scp does not follow a link to a directory.
void LinkPart(const Item& item, const std::string& to) {
  MakeDirectories(to);
  for (const std::string& folder : item.contents->folders) MakeDirectories(to + "/" + folder);
  for (const PartFile& file : item.contents->files) {
    const std::string source = AbsolutePath(item.source + "/" + file.path);
    if (symlink(source.c_str(), (to + "/" + file.path).c_str()) != 0) {
      throw SystemError("cannot make a link in " + to);
    }
  }
}

// The tool copies a local twin of the inbox, in which links give the parts their staged names.
void SendByTool(const Delivery& delivery, SshNode& node, const std::string& tool) {
  ThrowIfStepFailed(delivery, "mkdir", node.Run(OpenInboxScript(delivery)));
  const TempDir scratch(ParentPath(AbsolutePath(delivery.items[0].source)), "outbox-");
  const std::string outbox = scratch.path() + "/" + delivery.inbox;
  for (const Item& item : delivery.items) LinkPart(item, outbox + "/" + item.name);
  const uint64_t rate = delivery.bytes_per_second;
  Pacer pacer(rate);
  ThrowIfStepFailed(delivery, tool,
                    tool == "scp" ? node.Scp(outbox, delivery.detached, rate)
                                  : node.Rsync(outbox, delivery.detached, rate));
  // The tools' own limits let small files through faster.
  pacer.Pass(delivery.bytes);
}

std::string FirstDifference(const std::vector<std::string>& expected, const std::string& output) {
  const std::vector<std::string> found = Split(Trim(output), '\n');
  std::vector<std::string> lines;
  std::ranges::set_symmetric_difference(expected, found, std::back_inserter(lines));
  return lines.empty() ? "a part" : lines[0].substr(lines[0].find("./") + 2);
}

// Returns false, with nothing done, if the node lacks the program `sum`: cksum or crc32.
bool VerifyAndPublish(const Delivery& delivery, SshNode& node, const std::string& sum) {
  std::vector<std::string> expected;
  for (const Item& item : delivery.items) {
    const std::string prefix = "./" + item.name + "/";
    std::ranges::move(sum == "cksum" ? item.contents->CksumLines(prefix)
                                     : Crc32Lines(item.source, *item.contents, prefix),
                      std::back_inserter(expected));
  }
  // A name may hold a newline, which sort takes for the end of a line.
  expected = Split(Join(expected, "\n"), '\n');
  std::ranges::sort(expected);
  const RunResult result = node.Exchange(
      {.script = fmt::format("{}sum={} expected={}{}", ScriptStart(delivery), sum,
                             ShellWord(Join(expected, "\n")), kVerifyAndPublish),
       .extra_silence = Duration(delivery.bytes / kSlowestBytesPerMillisecond + expected.size())});
  if (result.status == kNoSumToolStatus) return false;
  if (result.status == kDamagedStatus)
    throw Damaged(delivery, FirstDifference(expected, result.out));
  if (result.status == kOccupiedStatus) {
    throw Error(ErrorKind::kOther, fmt::format("{}/{} exists on {}, with other contents",
                                               delivery.detached, Trim(result.out), delivery.host));
  }
  ThrowIfStepFailed(delivery, "verifying", result);
  return true;
}

}  // namespace

void DeliverOverSsh(const Delivery& delivery, SshNode& node, const std::string& method) {
  if (method == "tar") {
    SendByTar(delivery, node);
  } else {
    SendByTool(delivery, node, method);
  }
  Failpoint("ship.copied");
  // Some builds of BusyBox have only the second.
  if (VerifyAndPublish(delivery, node, "cksum") || VerifyAndPublish(delivery, node, "crc32"))
    return;
  throw Error(ErrorKind::kOther, delivery.host + " lacks cksum", "install it");
}

}  // namespace partload::store
