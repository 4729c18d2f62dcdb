#include "precheck/prechecks.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "base/error.h"
#include "base/parallel.h"
#include "base/quote.h"
#include "base/text.h"
#include "cluster/grants.h"
#include "commit/insert/insert.h"
#include "commit/replace/replace.h"
#include "plan/definition.h"
#include "plan/release.h"

namespace partload::precheck {
namespace {

using Level = Check::Level;

Check CheckServer(const placement::Draft& draft) {
  const Layout& layout = draft.discovery.layout;
  size_t replicas = 0;
  for (const Shard& shard : layout.shards) replicas = std::max(replicas, shard.replicas.size());
  std::string message = layout.version;
  if (!layout.cluster.empty()) message += ", cluster " + layout.cluster;
  message += fmt::format(", {} x {}", FormatCount(layout.shards.size(), "shard"),
                         FormatCount(replicas, "replica"));
  if (!draft.why_through_target.empty()) {
    message += "; inserting through the Distributed table, since " + draft.why_through_target;
  }
  return {"server", Level::kOk, message};
}

void CheckReplicas(const placement::Draft& draft, std::vector<Check>& checks) {
  const Layout& layout = draft.plan.layout;
  if (!draft.discovery.disagreement.empty() && draft.why_through_target.empty()) {
    checks.push_back({"replicas", Level::kFail, draft.discovery.disagreement,
                      "give the table one definition on every server"});
  }
  for (const Shard& shard : layout.shards) {
    for (const Replica& replica : shard.replicas) {
      if (replica.problem.empty()) continue;
      checks.push_back({"replicas", Level::kWarn,
                        fmt::format("leaving out {}: {}", replica.endpoint, replica.problem)});
    }
  }
  const Replica& entry = draft.discovery.entry;
  if (entry.balanced && !layout.target.distributed() && draft.plan.method == Method::kParts) {
    checks.push_back({"replicas", Level::kFail,
                      entry.endpoint + " leads to several servers, but a part must be attached by "
                                       "the server that has its files",
                      "name the servers themselves in --host, or use --method insert"});
  }
  const auto to_all = [](const Shard& shard) { return shard.destinations.size() > 1; };
  if (!draft.discovery.knows_internal_replication && std::ranges::any_of(layout.shards, to_all)) {
    checks.push_back({"replicas", Level::kWarn,
                      "this server does not show internal_replication; taking it to be false, so "
                      "every replica gets the rows"});
  }
}

std::vector<const Replica*> DestinationsOf(const Layout& layout) {
  std::vector<const Replica*> destinations;
  for (const Shard& shard : layout.shards) {
    for (const int i : shard.destinations) destinations.push_back(&shard.replicas[i]);
  }
  return destinations;
}

Check CheckGrants(const Job& job, const cluster::Servers& servers, const Layout& layout) {
  const std::vector<const Replica*> destinations = DestinationsOf(layout);
  std::mutex mutex;
  std::set<std::string> missing;
  InParallel(destinations.size(), [&](size_t i) {
    const Replica& replica = *destinations[i];
    cluster::Client client = servers.Connect(replica.endpoint);
    const auto need = [&](const std::vector<std::string>& privileges, const std::string& object) {
      const auto grants = cluster::MissingGrants(client, job.server.user, privileges, object);
      const std::lock_guard lock(mutex);
      missing.insert(grants.begin(), grants.end());
    };
    const std::string table = SqlName(replica.database, layout.local.name);
    need({"INSERT"}, table);
    need({"SELECT"}, "system.parts");
    if (!client.KeepsQueryIds()) need({"SELECT"}, "system.processes");
    if (job.replace_partitions) {
      need({"ALTER DELETE"}, table);
      need({"CREATE TABLE", "DROP TABLE", "INSERT", "SELECT"}, SqlName(replica.database) + ".*");
    }
  });
  if (missing.empty()) return {"grants", Level::kOk, job.server.user + " may load the table"};
  return {"grants", Level::kFail,
          fmt::format("{} lacks {}", job.server.user, FormatCount(missing.size(), "grant")),
          "run on every server:\n" + Join({missing.begin(), missing.end()}, "\n")};
}

Check CheckViews(const Job& job, const Layout& layout) {
  std::set<std::string> views(layout.target.views.begin(), layout.target.views.end());
  views.insert(layout.local.views.begin(), layout.local.views.end());
  if (views.empty()) return {"views", Level::kOk, "no materialized views"};
  const std::string names = Join({views.begin(), views.end()}, ", ");
  if (job.method == Method::kInsert) return {"views", Level::kOk, "the INSERTs feed " + names};
  const std::string message = "attached parts feed no materialized view: " + names;
  if (job.ignore_views) return {"views", Level::kWarn, message};
  return {"views", Level::kFail, message,
          "use --method insert to feed them, or --ignore-views to load without them"};
}

Check CheckDeduplication(const cluster::Servers& servers, const Plan& plan) {
  std::string danger;
  for (const Replica* replica : DestinationsOf(plan.layout)) {
    cluster::Client client = servers.Connect(replica->endpoint);
    try {
      commit::CheckSettings(plan, client);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kCheck) throw;
      return {"deduplication", Level::kFail, error.message(), error.hint()};
    }
    if (danger.empty()) danger = commit::WhyRepeatsAreUnsafe(plan, *replica, client.profile());
  }
  if (danger.empty()) return {"deduplication", Level::kOk, "the table drops a repeated INSERT"};
  return {"deduplication", Level::kWarn,
          "if the reply to an INSERT is lost, the load stops with exit 7 and asks you, since " +
              danger};
}

void CheckReplacing(const cluster::Servers& servers, const Layout& layout,
                    std::vector<Check>& checks) {
  for (const Replica* replica : DestinationsOf(layout)) {
    cluster::Client client = servers.Connect(replica->endpoint);
    const std::string why = commit::WhyCannotReplace(client, replica->database, layout.local);
    if (why.empty()) continue;
    checks.push_back({"replace", Level::kFail, why,
                      "drop the partitions yourself, and load without --replace-partitions"});
    return;
  }
  if (!layout.local.replicated() && OldestRelease(layout) < Release{22, 12}) {
    checks.push_back(
        {"replace", Level::kWarn,
         "a server older than 22.12 can revive recently merged parts of a replaced "
         "partition when it restarts",
         "do not restart it within the table's old_parts_lifetime, by default 8 minutes"});
  }
}

}  // namespace

void CheckUsage(const Job& job) {
  const auto refuse = [](bool wrong, const char* message) {
    if (wrong) throw Error(ErrorKind::kUsage, message);
  };
  const bool replace = job.replace_partitions;
  refuse(replace && job.commit_every_bytes != 0,
         "--replace-partitions needs all the input in one commit, so not --commit-every");
  refuse(replace && job.stream.follow, "a stream cannot use --replace-partitions");
  refuse(replace && job.method == Method::kInsert, "--replace-partitions needs --method parts");
  refuse(job.allow_shrink && !replace, "--allow-shrink goes with --replace-partitions");
}

std::vector<Check> CheckCluster(const Job& job, const cluster::Servers& servers,
                                const placement::Draft& draft) {
  const Layout& layout = draft.plan.layout;
  std::vector<Check> checks = {CheckServer(draft)};
  CheckReplicas(draft, checks);
  checks.push_back(CheckGrants(job, servers, layout));
  checks.push_back(CheckViews(job, layout));
  if (job.method == Method::kInsert) checks.push_back(CheckDeduplication(servers, draft.plan));
  if (job.replace_partitions) CheckReplacing(servers, layout, checks);
  return checks;
}

Check CheckPartitions(const Plan& plan, uint64_t partitions, uint64_t parts_on_a_shard) {
  constexpr uint64_t kUsualMost = 100;  // As ClickHouse's max_partitions_per_insert_block.
  const std::string message = "the rows span " + FormatCount(partitions, "partition");
  for (const Shard& shard : plan.layout.shards) {
    for (const int i : shard.destinations) {
      const uint64_t most =
          MergeTreeSetting(plan.layout.local, shard.replicas[i], "max_parts_in_total").value_or(0);
      if (most == 0 || parts_on_a_shard < most) continue;
      return {"partitions", Level::kFail,
              fmt::format("{}, which makes {} on a shard; at {} the table refuses INSERTs", message,
                          FormatCount(parts_on_a_shard, "part"), FormatCount(most)),
              "use a coarser PARTITION BY, or raise the table's max_parts_in_total"};
    }
  }
  if (partitions <= kUsualMost) return {"partitions", Level::kOk, message};
  return {"partitions", Level::kWarn, message + "; expect many small parts",
          "order the input by partition, or raise --memory"};
}

void ThrowIfFailed(const std::vector<Check>& checks) {
  std::vector<std::string> messages;
  std::vector<std::string> fixes;
  for (const Check& check : checks) {
    if (check.level != Level::kFail) continue;
    messages.push_back(check.message);
    if (!check.fix.empty() && std::ranges::count(fixes, check.fix) == 0) fixes.push_back(check.fix);
  }
  if (!messages.empty()) throw Error(ErrorKind::kCheck, Join(messages, "\n"), Join(fixes, "\n"));
}

}  // namespace partload::precheck
