#include "store/checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "base/parallel.h"
#include "base/text.h"
#include "model/disks.h"
#include "store/delivery.h"
#include "store/disk_choice.h"
#include "store/stores.h"

namespace partload::store {
namespace {

constexpr const char* kWaysToServers =
    "The ways to the servers, and what each needs:\n"
    "  --ssh-user clickhouse: SSH to each node, and a plain local disk\n"
    "  --exec 'kubectl exec -i {host} --': a shell in each container, and a plain local disk\n"
    "  --copy-method restore --serve HOST:PORT: servers that can reach this machine, and grants\n"
    "  --copy-method restore --via s3://BUCKET/PREFIX: a bucket that both sides reach, and grants\n"
    "  --method insert: only HTTP, but the servers do the work";

// What was found out about one destination.
struct Report {
  const Replica* replica;
  uint64_t expected_bytes;
  const PartStore* store = nullptr;  // The first that passed, or the last that was tried.
  Finding finding;
};

std::vector<Report> DestinationsToCheck(const Plan& plan, uint64_t expected_bytes) {
  std::vector<Report> reports;
  for (const Shard& shard : plan.placement.shards) {
    for (const int i : shard.destinations) {
      if (!shard.replicas[i].problem.empty()) continue;
      reports.push_back({&shard.replicas[i], ShareOf(plan.placement, shard, expected_bytes)});
    }
  }
  return reports;
}

void AddSpaceChecks(const Plan& plan, const std::vector<Report>& reports,
                    std::vector<Check>& checks) {
  std::map<std::string, uint64_t> needed;
  for (const Report& report : reports) needed[report.finding.disk] += report.expected_bytes;
  const size_t before = checks.size();
  std::string tightest;
  uint64_t least_spare = UINT64_MAX;
  for (const Report& report : reports) {
    const auto disk = needed.extract(report.finding.disk);
    if (!disk || disk.key().empty() || report.finding.failure) continue;
    const uint64_t floor = FloorBytes(plan.access.ship.keep_free_bytes,
                                      ServerKeepsFree(*report.replica), report.finding.total_bytes);
    const std::string& host = report.replica->host;
    const std::string needs =
        disk.mapped() == 0 ? "" : " needs about " + FormatSize(disk.mapped()) + ",";
    const std::string message =
        fmt::format("{} has {} free,{} and keeps {} free", host,
                    FormatSize(report.finding.free_bytes), needs, FormatSize(floor));
    if (report.finding.free_bytes < disk.mapped() + floor) {
      checks.push_back({"disk-space", Check::Level::kFail, message,
                        "free space on " + host + ", load fewer files, or lower --keep-free"});
    } else if (report.finding.free_bytes - disk.mapped() - floor < least_spare) {
      least_spare = report.finding.free_bytes - disk.mapped() - floor;
      tightest = message;
    }
  }
  if (checks.size() == before && !tightest.empty()) {
    checks.push_back({"disk-space", Check::Level::kOk, tightest});
  }
}

// For each kind of failure, the first node's, with the names of the others.
void AddFailures(const std::vector<Report>& reports, std::vector<Check>& checks) {
  std::vector<std::string> ids = {"ssh", "ssh-tools", "write-access", "disk-space"};
  for (const Report& report : reports) {
    const std::optional<Check>& failure = report.finding.failure;
    if (failure && std::ranges::count(ids, failure->id) == 0) ids.push_back(failure->id);
  }
  for (const std::string& id : ids) {
    std::vector<std::string> others;
    std::optional<Check> first;
    for (const Report& report : reports) {
      const std::optional<Check>& failure = report.finding.failure;
      if (!failure || failure->id != id) continue;
      if (first) others.push_back(report.replica->host);
      if (!first) first = failure;
    }
    if (!others.empty()) first->message += "\nIt also fails for " + Join(others, ", ");
    if (first) checks.push_back(*first);
  }
}

void AddSuccesses(const std::vector<const PartStore*>& stores, const std::vector<Report>& reports,
                  std::vector<Check>& checks) {
  std::vector<std::string> ways;
  for (const PartStore* store : stores) {
    const size_t count = std::ranges::count(reports, store, &Report::store);
    if (count == 0) continue;
    const std::string nodes = FormatCount(count, "node");
    if (store->uses_ssh()) {
      checks.push_back({"ssh", Check::Level::kOk, "logged in to " + nodes});
      checks.push_back({"ssh-tools", Check::Level::kOk, "found what " + store->name() + " needs"});
    }
    ways.push_back(store->description() + " to " + nodes);
  }
  if (!ways.empty()) checks.push_back({"write-access", Check::Level::kOk, Join(ways, ", ")});
}

}  // namespace

std::vector<Check> CheckDestinations(const Plan& plan, Nodes& nodes, uint64_t expected_bytes,
                                     const ServerSees& server_sees) {
  std::mutex mutex;
  const ServerSees one_at_a_time = [&](const Replica& replica, const std::string& name) {
    const std::lock_guard lock(mutex);
    return server_sees(replica, name);
  };
  const std::vector<const PartStore*> stores = StoresNamed(nodes.options());
  std::vector<Report> reports = DestinationsToCheck(plan, expected_bytes);
  const auto examine = [&](size_t i) {
    Report& report = reports[i];
    for (const PartStore* store : stores) {
      report.store = store;
      report.finding =
          store->Examine({plan, nodes, *report.replica, one_at_a_time, stores.size() == 1});
      if (!report.finding.failure) return;
    }
  };
  InParallel(reports.size(), examine, 8);

  std::vector<Check> checks;
  AddFailures(reports, checks);
  if (!checks.empty() && checks[0].id != "disk-space") {
    checks[0].fix += fmt::format("\n{}", kWaysToServers);
  }
  if (checks.empty()) AddSuccesses(stores, reports, checks);
  AddSpaceChecks(plan, reports, checks);
  return checks;
}

}  // namespace partload::store
