#include "placement/planner.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "cluster/codes.h"
#include "cluster/describe.h"
#include "cluster/grants.h"
#include "cluster/parts.h"
#include "cluster/table_id.h"
#include "model/disks.h"
#include "placement/method_planners.h"
#include "placement/sharding_key.h"
#include "store/checks.h"
#include "store/disk_choice.h"
#include "store/shell/detached.h"
#include "store/stores.h"

namespace partload::placement {
namespace {

void ChooseDestinations(Shard& shard, bool replicated, const Shard* earlier) {
  std::vector<int> healthy;
  for (int i = 0; i < std::ssize(shard.replicas); ++i) {
    if (shard.replicas[i].problem.empty()) healthy.push_back(i);
  }
  // INSERT then writes to every replica, and nothing else would copy the rows.
  if (!replicated && !shard.internal_replication) {
    if (healthy.size() == shard.replicas.size()) shard.destinations = healthy;
  } else if (earlier != nullptr && earlier->destinations.size() == 1 &&
             std::ranges::count(healthy, earlier->destinations[0]) > 0) {
    shard.destinations = earlier->destinations;
  } else if (!healthy.empty()) {
    shard.destinations = {healthy[0]};
  }
}

cluster::Discovery DiscoverOrNameGrants(cluster::DiscoveryCache& discovery,
                                        const cluster::Servers& servers, const Job& job) {
  try {
    return discovery.Get(servers);
  } catch (const Error& error) {
    if (error.server_code() != cluster::kAccessDenied) throw;
    // The message starts with the server that refused.
    cluster::Client client = servers.Connect(error.message().substr(0, error.message().find(' ')));
    std::vector<std::string> grants = cluster::MissingSystemGrants(client, job.server.user);
    if (grants.empty()) throw;
    throw error.As(ErrorKind::kCheck, "run on every server:\n" + Join(grants, "\n"));
  }
}

// It is read on the first disk, whichever gets the parts.
std::string BirthOf(store::Node& node, const Replica& replica) {
  if (replica.disks.empty()) return "";
  try {
    const std::string birth = store::Detached(node, replica.disks[0].data_path).TableBirth();
    return birth.empty() ? "" : "@" + Fingerprint(birth);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInterrupted) throw;
    return "";  // The node's own check reports it.
  }
}

store::ServerSees AskServers(const cluster::Servers& servers, const Plan& plan) {
  return [&servers, tables = std::make_shared<const Plan>(plan)](const Replica& replica,
                                                                 const std::string& name) {
    return cluster::ListsDetached(servers, replica, TableNameOf(*tables, replica), name);
  };
}

void RequireDestinationsOf(const Placement& placement, bool even_of_weight_zero) {
  for (const Shard& shard : placement.shards) {
    if (!shard.destinations.empty() || (shard.weight == 0 && !even_of_weight_zero)) continue;
    std::vector<std::string> problems;
    for (const Replica& replica : shard.replicas) {
      if (replica.problem.empty()) continue;
      problems.push_back(Contains(replica.problem, replica.endpoint)
                             ? replica.problem
                             : replica.endpoint + ": " + replica.problem);
    }
    throw Error(ErrorKind::kTemporary,
                fmt::format("shard {} cannot take rows: {}", shard.number, Join(problems, "; ")),
                "run the same command again when it is back; if it has another HTTP port, list it "
                "in --host");
  }
}

void UpdateReplicasOf(Placement& placement, const Placement& now) {
  for (Shard& shard : placement.shards) {
    for (Replica& replica : shard.replicas) {
      if (shard.number > std::ssize(now.shards)) return;
      for (const Replica& current : now.shard(shard.number).replicas) {
        const bool same =
            replica.table_id.empty() || current.table_id.empty()
                ? replica.host == current.host && replica.native_port == current.native_port
                : cluster::SameTable(replica, current);
        if (!same) continue;
        const bool other_server = !replica.table_id.empty() && !current.table_id.empty() &&
                                  replica.table_id != current.table_id;
        const bool balanced = replica.balanced || current.balanced || other_server;
        if (current.problem.empty()) {
          const std::string data_path = DataPathOnSameDisk(replica, current);
          replica = current;
          replica.data_path = data_path;
        }
        replica.balanced = balanced;
        replica.problem = current.problem;
      }
    }
  }
}

}  // namespace

Planner::Planner(const Job& job)
    : job_(job),
      servers_(job.server, job.secrets.password, job.patience.timeout),
      discovery_(job.database, job.table),
      nodes_(job.ship, job.patience, job.secrets) {}

Draft Planner::Look(const Plan* earlier) {
  const cluster::Servers look = servers_.ForOneLook();
  Draft draft{DiscoverOrNameGrants(discovery_, look, job_)};
  draft.plan = {.recipe = {job_.method, draft.discovery.layout, job_.read, job_.build},
                .placement = {draft.discovery.shards},
                .access = {job_.server, job_.ship, job_.patience}};
  if (job_.uses_store()) store::StoresNamed(job_.ship).front()->Shape(draft.plan.recipe.build);
  std::vector<Shard>& shards = draft.plan.placement.shards;
  Layout& layout = draft.plan.recipe.layout;
  layout.sharding_key = ShardingKeyFor(job_.sink, layout);
  const MethodPlanner& method = PlannerFor(job_.method);
  if (!job_.ignore_views) method.AddViews(look, views_, draft);
  const auto choose = [&](const std::string& key, const Table& table, Placement& placement) {
    const Placement* before = earlier != nullptr ? FindPlacement(*earlier, key) : nullptr;
    for (Shard& shard : placement.shards) {
      const bool known = before != nullptr && shard.number <= std::ssize(before->shards);
      ChooseDestinations(shard, table.replicated(), known ? &before->shard(shard.number) : nullptr);
    }
  };
  choose("", layout.local, draft.plan.placement);
  for (FedTable& table : draft.plan.fed) choose(table.key, table.layout.local, table.placement);
  if (earlier == nullptr) {
    draft.why_through_target = method.WhyThroughTarget(servers_, draft);
  } else if (earlier->recipe.layout.local.distributed() && layout.target.distributed()) {
    draft.why_through_target = "the job began that way";
  }
  if (!draft.why_through_target.empty()) {
    layout.local = layout.target;
    layout.sharding_key.clear();
    shards = {{.replicas = {draft.discovery.entry}, .destinations = {0}}};
    layout.shards = TraitsOf(shards);
  }
  return draft;
}

void Planner::CopyLookups(Draft& draft) { PlannerFor(job_.method).AddLookups(servers_, draft); }

std::vector<Check> Planner::Reach(Plan& plan, uint64_t expected_bytes, const Plan* earlier) {
  if (!plan.uses_store()) return {};
  ReachOnDemand(plan);
  std::vector<Check> checks;
  for (const auto& [key, placement] : Placements(plan)) {
    Plan table = TablePlan(plan, key).value();
    if (!table.recipe.layout.local.engine.ends_with("MergeTree")) continue;
    const std::optional<Plan> before = earlier != nullptr ? TablePlan(*earlier, key) : std::nullopt;
    // Nothing tells how much a view will give. Shipping guards each disk's floor.
    const uint64_t bytes = key.empty() ? expected_bytes : 0;
    store::ChooseDisks(table, bytes, before ? &*before : nullptr);
    for (Shard& shard : placement->shards) {
      for (size_t i = 0; i < shard.replicas.size(); ++i)
        shard.replicas[i].data_path = table.placement.shard(shard.number).replicas[i].data_path;
    }
    for (Check& check :
         store::CheckDestinations(table, nodes_, bytes, AskServers(servers_, table))) {
      const bool is_news =
          check.level != Check::Level::kOk || std::ranges::count(checks, check.id, &Check::id) == 0;
      if (key.empty() || is_news) checks.push_back(std::move(check));
    }
  }
  return checks;
}

void Planner::ReachOnDemand(const Plan& plan) {
  store::ProveLocalOnDemand(nodes_, plan, AskServers(servers_, plan), {});
}

std::vector<std::string> Planner::TableIds(const Draft& draft, bool reached) {
  const Layout& found = draft.discovery.layout;
  std::vector<std::string> ids = draft.discovery.shared_ids;
  const bool by_node = reached && job_.uses_store() && !job_.restores();
  for (const Shard& shard : by_node ? draft.plan.placement.shards : draft.discovery.shards) {
    for (int i = 0; i < std::ssize(shard.replicas); ++i) {
      const Replica& replica = shard.replicas[i];
      if (replica.table_id.empty()) continue;
      if (!by_node || !replica.table_id.starts_with("path:")) {
        ids.push_back(replica.table_id);
      } else if (std::ranges::count(shard.destinations, i) > 0) {
        ids.push_back(replica.table_id + BirthOf(nodes_.For(replica), replica));
      }
    }
  }
  if (ids.empty() || !found.target.distributed()) {
    // An id with a birth takes the place of the one without.
    std::ranges::copy_if(
        draft.discovery.entry_ids, std::back_inserter(ids), [&](const std::string& id) {
          return std::ranges::none_of(
              ids, [&](const std::string& known) { return cluster::SameTableId(known, id); });
        });
  }
  // Rows loaded straight into one shard's table are not loaded into the Distributed one.
  for (std::string& id : ids) id.insert(0, found.target.distributed() ? "distributed:" : "local:");
  return ids;
}

void RequireDestinations(const Plan& plan, bool even_of_weight_zero) {
  RequireDestinationsOf(plan.placement, even_of_weight_zero);
  for (const FedTable& table : plan.fed) {
    try {
      RequireDestinationsOf(table.placement, even_of_weight_zero);
    } catch (const Error& error) {
      throw error.Within(table.label);
    }
  }
}

void UpdateReplicas(Plan& plan, const Plan& now) {
  plan.access = now.access;
  for (const auto& [key, placement] : Placements(plan)) {
    if (const Placement* current = FindPlacement(now, key)) UpdateReplicasOf(*placement, *current);
  }
}

}  // namespace partload::placement
