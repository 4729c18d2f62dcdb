#include "store/checks.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>

#include "base/failpoint.h"
#include "base/file.h"
#include "base/parallel.h"
#include "base/text.h"
#include "plan/disks.h"
#include "store/delivery.h"
#include "store/disk_choice.h"
#include "store/node_trial.h"
#include "store/probe.h"
#include "store/shell/ssh_node.h"
#include "store/shipper.h"

namespace partload::store {
namespace {

constexpr const char* kPathMapFix =
    "for a server in a container, give --path-map SERVER_PATH=HOST_PATH; or use --method insert";

// What was found out about one replica.
struct Report {
  Replica* replica;
  bool destination;
  uint64_t expected_bytes;
  std::optional<Check> failure;
  std::string disk;  // Equal for replicas that share a file system.
  Detached::Space space;
};

Check Failure(std::string id, std::string message, std::string fix) {
  return {std::move(id), Check::Level::kFail, std::move(message), std::move(fix)};
}

// Copies an empty directory, since scp and rsync need more of a node than a program of their name.
std::optional<Check> TryCopyTool(SshNode& node, const std::string& method,
                                 const std::string& into) {
  if (method == "tar") return std::nullopt;
  const TempDir empty;
  const RunResult result =
      method == "scp" ? node.Scp(empty.path(), into, 0) : node.Rsync(empty.path(), into, 0);
  if (result.status == 0) return std::nullopt;
  return Failure("ssh-tools",
                 fmt::format("{} cannot copy to {}: {}", method, node.name(), Trim(result.err)),
                 "mend that, or choose another --copy-method");
}

class ReplicaChecker {
 public:
  ReplicaChecker(const Plan& plan, Nodes& nodes, const ServerSees& server_sees)
      : plan_(plan), nodes_(nodes), server_sees_(server_sees) {}

  void Examine(Report& report) {
    if (report.replica->data_path.empty()) {
      report.failure =
          Failure("write-access",
                  fmt::format("the table on {} has no plain local disk that can be written, and "
                              "object-storage and encrypted disks take no copied parts",
                              report.replica->endpoint),
                  "use --method insert");
      return;
    }
    const std::string& method = plan_.ship.copy_method;
    report.replica->local = method == "auto" || method == "local";
    if (report.replica->local) {
      report.failure = ExamineLocally(report, /*need_proof=*/method == "auto");
      if (!report.failure || (method == "local" && report.destination)) return;
      report.replica->local = false;
      report.failure.reset();
    }
    if (report.destination) report.failure = ExamineOverSsh(report);
  }

 private:
  // Asks whether the server lists the directory `probe`, and removes it.
  std::optional<bool> Prove(const Replica& replica, Detached& detached, const std::string& probe) {
    Failpoint("check.probing");
    std::optional<bool> seen;
    try {
      const std::lock_guard lock(mutex_);
      seen = server_sees_(replica, probe);
    } catch (...) {
      detached.Remove({probe});
      throw;
    }
    Retry({.retries = plan_.patience.retries}, "", {}, [&] { detached.Remove({probe}); });
    return seen;
  }

  std::optional<Check> ExamineLocally(Report& report, bool need_proof) {
    const Replica& replica = *report.replica;
    Detached detached(nodes_.For(replica), replica.data_path);
    const std::string& path = detached.path();
    const std::string fix = "run as root or as the server's user, or use --copy-method tar";
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) {
      const bool denied = errno == EACCES;
      return Failure("write-access", SystemError("cannot reach " + path).message(),
                     denied ? fix : std::string("use --copy-method tar; or, ") + kPathMapFix);
    }
    if (geteuid() != 0 && geteuid() != status.st_uid) {
      return Failure("write-access", path + " belongs to another user", fix);
    }
    const std::string probe = ProbeName();
    if (mkdir((path + "/" + probe).c_str(), 0755) != 0) {
      const Error error = SystemError("cannot write in " + path);
      if (error.kind() != ErrorKind::kTemporary)
        return Failure("write-access", error.message(), fix);
      return Failure("disk-space", error.message(), "free space on " + replica.host);
    }
    if (!Prove(replica, detached, probe).value_or(!need_proof)) {
      return Failure("write-access",
                     fmt::format("{} here is not the folder that {} uses", path, replica.host),
                     "use --copy-method tar, or correct --path-map");
    }
    report.disk = fmt::format("local {}", status.st_dev);
    report.space = detached.DiskSpace();
    return std::nullopt;
  }

  std::optional<Check> ExamineOverSsh(Report& report) {
    const Replica& replica = *report.replica;
    const std::string method = SshCopyMethod(plan_.ship);
    const bool replicated = plan_.layout.local.replicated();
    std::vector<std::string> tools = {"ssh"};
    if (method != "tar") tools.push_back(method);
    if (replicated) tools.emplace_back("tar");  // To unpack parts that go to another replica.
    for (const std::string& tool : tools) {
      if (!FindProgram(tool))
        return Failure("ssh-tools", "this machine lacks " + tool, "install it");
    }
    SshNode& node = nodes_.OverSsh(replica);
    Detached detached(node, replica.data_path);
    const std::string probe = ProbeName();
    const std::string script =
        NodeTrial{detached.path(), probe, method, method == "scp" ? node.ScpServerTest() : "true",
                  replicated}
            .Script();
    std::optional<Check> cannot_copy;
    std::string reply;
    try {
      // A wrong port should be reported soon.
      Retry({.retries = std::min(plan_.patience.retries, 2)}, "", {}, [&] {
        reply = Trim(node.Run(script).out);
        if (!reply.starts_with("ok ")) return;
        cannot_copy = TryCopyTool(node, method, detached.path() + "/" + probe);
      });
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInterrupted) throw;
      const bool here = plan_.ship.copy_method == "auto" && IsDirectory(detached.path());
      const char* or_local = "\nor, if the server is on this machine, use --copy-method local";
      return Failure("ssh", error.message(), error.hint() + (here ? or_local : ""));
    }
    if (!reply.starts_with("ok ")) return Refusal(reply, node.name(), detached.path());
    if (!Prove(replica, detached, probe).value_or(true)) {
      return Failure("write-access",
                     fmt::format("{} on {} is not the folder that the server at {} uses",
                                 detached.path(), node.name(), replica.endpoint),
                     "check --ssh-host and --path-map");
    }
    if (cannot_copy) return cannot_copy;
    const std::vector<std::string> words = Split(reply, ' ');
    const auto number = [&](size_t i) { return ParseUnsigned(words.at(i)).value(); };
    report.space = {number(1) * number(3), number(2) * number(3)};
    report.disk = fmt::format("{} {} {}", node.name(), words.at(2), words.at(4));
    return std::nullopt;
  }

  static Check Refusal(const std::string& reply, const std::string& host, const std::string& path) {
    const std::string detail = reply.substr(reply.find(' ') + 1);
    const std::string login_fix = "log in as the server's user or as root, or add --ssh-sudo";
    if (reply.starts_with("tools")) {
      return Failure("ssh-tools", fmt::format("{} lacks {}", host, detail),
                     "install that, choose another --copy-method, or use --method insert");
    }
    if (reply.starts_with("owner")) {
      return Failure("write-access",
                     fmt::format("{} on {} belongs to {}, not to the SSH user", path, host, detail),
                     login_fix);
    }
    const std::string message = fmt::format("cannot write in {} on {}: {}", path, host, detail);
    if (Contains(detail, "No space"))
      return Failure("disk-space", message, "free space on " + host);
    return Failure("write-access", message,
                   Contains(detail, "No such file") ? kPathMapFix : login_fix);
  }

  const Plan& plan_;
  Nodes& nodes_;
  const ServerSees& server_sees_;
  std::mutex mutex_;
};

std::vector<Report> ReplicasToCheck(Plan& plan, uint64_t expected_bytes) {
  std::vector<Report> reports;
  for (Shard& shard : plan.layout.shards) {
    for (size_t i = 0; i < shard.replicas.size(); ++i) {
      Replica& replica = shard.replicas[i];
      if (!replica.problem.empty()) continue;
      reports.push_back({&replica, std::ranges::count(shard.destinations, static_cast<int>(i)) > 0,
                         ShareOf(plan.layout, shard, expected_bytes)});
    }
  }
  return reports;
}

void AddSpaceChecks(const Plan& plan, const std::vector<Report>& reports,
                    std::vector<Check>& checks) {
  std::map<std::string, uint64_t> needed;
  for (const Report& report : reports) needed[report.disk] += report.expected_bytes;
  const size_t before = checks.size();
  std::string tightest;
  uint64_t least_spare = UINT64_MAX;
  for (const Report& report : reports) {
    const auto disk = needed.extract(report.disk);
    if (!disk || report.failure) continue;
    const uint64_t floor = FloorBytes(plan.ship.keep_free_bytes, ServerKeepsFree(*report.replica),
                                      report.space.total_bytes);
    const std::string& host = report.replica->host;
    const std::string message = fmt::format("{} has {} free, needs about {}, and keeps {} free",
                                            host, FormatSize(report.space.free_bytes),
                                            FormatSize(disk.mapped()), FormatSize(floor));
    if (report.space.free_bytes < disk.mapped() + floor) {
      checks.push_back(
          Failure("disk-space", message,
                  "free space on " + host + ", load fewer files, or lower --keep-free"));
    } else if (report.space.free_bytes - disk.mapped() - floor < least_spare) {
      least_spare = report.space.free_bytes - disk.mapped() - floor;
      tightest = message;
    }
  }
  if (checks.size() == before && !tightest.empty()) {
    checks.push_back({"disk-space", Check::Level::kOk, tightest});
  }
}

// For each kind of failure, the first node's, with the names of the others.
void AddFailures(const std::vector<Report>& reports, std::vector<Check>& checks) {
  for (const char* id : {"ssh", "ssh-tools", "write-access", "disk-space"}) {
    std::vector<std::string> others;
    std::optional<Check> first;
    for (const Report& report : reports) {
      if (!report.failure || report.failure->id != id) continue;
      if (first) others.push_back(report.replica->host);
      if (!first) first = report.failure;
    }
    if (!others.empty()) first->message += "\nIt also fails for " + Join(others, ", ");
    if (first) checks.push_back(*first);
  }
}

}  // namespace

std::vector<Check> CheckDestinations(Plan& plan, Nodes& nodes, uint64_t expected_bytes,
                                     const ServerSees& server_sees) {
  std::vector<Report> reports = ReplicasToCheck(plan, expected_bytes);
  ReplicaChecker checker(plan, nodes, server_sees);
  InParallel(reports.size(), [&](size_t i) { checker.Examine(reports[i]); }, 8);
  std::erase_if(reports, [](const Report& report) { return !report.destination; });

  std::vector<Check> checks;
  AddFailures(reports, checks);
  if (checks.empty() && !reports.empty()) {
    const size_t local = std::ranges::count_if(reports, [](auto& s) { return s.replica->local; });
    const std::string method = SshCopyMethod(plan.ship);
    std::vector<std::string> ways;
    if (local > 0) ways.push_back("local copy to " + FormatCount(local, "node"));
    if (local < reports.size()) {
      const std::string remote = FormatCount(reports.size() - local, "node");
      checks.push_back({"ssh", Check::Level::kOk, "logged in to " + remote});
      checks.push_back({"ssh-tools", Check::Level::kOk, "found what " + method + " needs"});
      ways.push_back(fmt::format("{} over SSH to {}", method, remote));
    }
    checks.push_back({"write-access", Check::Level::kOk, Join(ways, ", ")});
  }
  AddSpaceChecks(plan, reports, checks);
  return checks;
}

}  // namespace partload::store
