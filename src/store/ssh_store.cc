#include "store/ssh_store.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/failpoint.h"
#include "base/file.h"
#include "base/quote.h"
#include "base/text.h"
#include "store/probe.h"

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

std::string FirstDifference(const std::vector<std::string>& expected, const std::string& output) {
  const std::vector<std::string> found = Split(Trim(output), '\n');
  std::vector<std::string> lines;
  std::ranges::set_symmetric_difference(expected, found, std::back_inserter(lines));
  return lines.empty() ? "a part" : lines[0].substr(lines[0].find("./") + 2);
}

// Returns false, with nothing done, if the node lacks the program `sum`: cksum or crc32.
bool PublishBy(const Delivery& delivery, Node& node, const std::string& sum) {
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

Finding Refusal(const std::string& reply, const std::string& host, const std::string& path,
                bool ssh) {
  const std::string detail = reply.substr(reply.find(' ') + 1);
  const std::string login_fix = fmt::format("{} as the server's user or as root, or add --ssh-sudo",
                                            ssh ? "log in" : "have --exec run");
  if (reply.starts_with("tools")) {
    return Finding::Failure("ssh-tools", fmt::format("{} lacks {}", host, detail),
                            "install that, choose another --copy-method, or use --method insert");
  }
  if (reply.starts_with("owner")) {
    return Finding::Failure("write-access",
                            fmt::format("{} on {} belongs to {}, not to {}", path, host, detail,
                                        ssh ? "the SSH user" : "the user of --exec"),
                            login_fix);
  }
  const std::string message = fmt::format("cannot write in {} on {}: {}", path, host, detail);
  if (Contains(detail, "No space"))
    return Finding::Failure("disk-space", message, "free space on " + host);
  return Finding::Failure("write-access", message,
                          Contains(detail, "No such file") ? kPathMapFix : login_fix);
}

}  // namespace

std::string ScriptStart(const Delivery& delivery) {
  return fmt::format("set -e\ncd {}\ninbox={}\n", ShellWord(delivery.detached),
                     ShellWord("./" + delivery.inbox));
}

std::string OpenInboxScript(const Delivery& delivery) {
  return fmt::format("{}need={} floor={} divisor={} highest={} least={}{}", ScriptStart(delivery),
                     delivery.bytes, delivery.keep_free_bytes, kFloorDivisor, kHighestFloorBytes,
                     delivery.server_keeps_free, kOpenInbox);
}

void VerifyAndPublish(const Delivery& delivery, Node& node) {
  Failpoint("ship.copied");
  // Some builds of BusyBox have only the second.
  if (PublishBy(delivery, node, "cksum") || PublishBy(delivery, node, "crc32")) return;
  throw Error(ErrorKind::kOther, delivery.host + " lacks cksum", "install it");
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

Finding SshStore::Examine(const StoreCheck& check) const {
  const Replica& replica = check.replica;
  if (replica.data_path.empty()) return NoPlainDisk(replica);
  Node& node = check.nodes.Remote(replica);
  Detached detached(node, replica.data_path);
  const NodeTrial trial = {detached.path(), ProbeName(), Needs(node),
                           check.plan.recipe.layout.local.replicated()};
  for (const std::string& program : trial.ProgramsHere(uses_ssh())) {
    if (!FindProgram(program))
      return Finding::Failure("ssh-tools", "this machine lacks " + program, "install it");
  }
  RunResult copied;
  std::string reply;
  try {
    // A wrong port should be reported soon.
    Retry({.retries = std::min(check.plan.access.patience.retries, 2)}, "", {}, [&] {
      reply = Trim(node.Run(trial.Script()).out);
      if (reply.starts_with("ok ")) copied = TryCopy(node, detached.path() + "/" + trial.probe);
    });
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInterrupted) throw;
    const bool here = !check.named && IsDirectory(detached.path());
    const char* or_local = "\nor, if the server is on this machine, use --copy-method local";
    return Finding::Failure("ssh", error.message(), error.hint() + (here ? or_local : ""));
  }
  if (!reply.starts_with("ok ")) return Refusal(reply, node.name(), detached.path(), uses_ssh());
  if (!AskAboutProbe(check, detached, trial.probe).value_or(true)) {
    return Finding::Failure("write-access",
                            fmt::format("{} on {} is not the folder that the server at {} uses",
                                        detached.path(), node.name(), replica.endpoint),
                            uses_ssh() ? "check --ssh-host and --path-map"
                                       : "check --exec, its {host}, and --ssh-host");
  }
  if (copied.status != 0) {
    return Finding::Failure(
        "ssh-tools", fmt::format("{} cannot copy to {}: {}", name(), node.name(), Trim(copied.err)),
        "mend that, or choose another --copy-method");
  }
  const std::vector<std::string> words = Split(reply, ' ');
  const auto number = [&](size_t i) { return ParseUnsigned(words.at(i)).value(); };
  return {.disk = fmt::format("{} {} {}", node.name(), words.at(2), words.at(4)),
          .free_bytes = number(1) * number(3),
          .total_bytes = number(2) * number(3)};
}

void SshStore::Deliver(const Shipment& shipment) const {
  Node& node = shipment.nodes.Remote(shipment.replica);
  DeliverWithRetries(shipment, node, [&](const Delivery& delivery) {
    Send(delivery, node);
    VerifyAndPublish(delivery, node);
  });
}

}  // namespace partload::store
