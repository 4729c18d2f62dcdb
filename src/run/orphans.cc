#include "run/orphans.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/quote.h"
#include "base/sql_lexer.h"
#include "cluster/describe.h"
#include "cluster/endpoint.h"
#include "commit/attach/sweep.h"
#include "journal/ledger.h"
#include "model/definition.h"

namespace partload::run {
namespace {

// `job`, once for each table to look at. A Distributed table leads to the other shards.
std::vector<Job> JobsToSearch(const Job& job) {
  if (!job.table.empty()) return {job};
  cluster::Client client = placement::Planner(job).servers().Connect(
      cluster::Endpoint::Parse(job.server.hosts.at(0), job.server.secure).ToString());
  if (!cluster::TrySelectValue(client, "SELECT count() FROM system.detached_parts")) {
    throw Error(ErrorKind::kUsage, client.endpoint() + " does not show its detached parts",
                "name the table with --table");
  }
  const std::vector<cluster::Row> distributed = client.Select(
      "SELECT database, name, create_table_query FROM system.tables WHERE engine = 'Distributed'");
  std::vector<Job> jobs;
  for (cluster::Row table :
       client.Select("SELECT DISTINCT database, table FROM system.detached_parts "
                     "WHERE startsWith(name, 'partload-')")) {
    const auto over_it = std::ranges::find_if(distributed, [&](const cluster::Row& row) {
      const std::vector<std::string> arguments = Definition::Parse(row[2]).arguments;
      return TokenizeSql(arguments.at(1)).at(0).Value() == table[0] &&
             TokenizeSql(arguments.at(2)).at(0).Value() == table[1];
    });
    if (over_it != distributed.end()) table = *over_it;
    jobs.push_back(job);
    jobs.back().database = table[0];
    jobs.back().table = table[1];
  }
  return jobs;
}

// One table's replicas. Nodes are reached only if SQL is not enough.
class Search {
 public:
  Search(const Job& job, const Notify& warn) : planner_(job), draft_(planner_.Look()) {
    for (Shard& shard : draft_.plan.placement.shards) {
      for (Replica& replica : shard.replicas) {
        if (!replica.data_path.empty()) {
          replicas_.push_back(&replica);
        } else if (!replica.problem.empty()) {
          warn(fmt::format("cannot look on {}: {}", replica.endpoint, replica.problem));
        }
      }
    }
  }

  const std::vector<const Replica*>& replicas() const { return replicas_; }
  const Layout& layout() const { return draft_.plan.recipe.layout; }

  store::Node& NodeOf(const Replica& replica) {
    if (!std::exchange(reached_, true)) planner_.Reach(draft_.plan, 0);
    return planner_.nodes().For(replica);
  }

  std::map<std::string, commit::Leftovers> LeftoversOn(const Replica& replica) {
    std::vector<std::string> names;
    try {
      for (const cluster::Row& row :
           planner_.servers()
               .Connect(replica.endpoint)
               .Select(fmt::format(
                   "SELECT name FROM system.detached_parts WHERE database = {} AND table = {}",
                   SqlString(replica.database), SqlString(layout().local.name)))) {
        names.push_back(row[0]);
      }
    } catch (const Error& error) {
      if (error.server_code() == 0) throw;
      store::Node& node = NodeOf(replica);
      for (const Disk& disk : replica.disks) {
        std::ranges::move(store::Detached(node, disk.data_path).List(), std::back_inserter(names));
      }
    }
    return commit::FindLeftovers(names);
  }

  bool LedgerIsCommitting(const std::string& ledger_table, const std::string& job_id) {
    return !ledger_table.empty() && journal::Ledger({planner_.servers(), draft_.plan, ledger_table,
                                                     planner_.TableIds(draft_, false)})
                                        .IsCommitting(job_id);
  }

 private:
  placement::Planner planner_;
  placement::Draft draft_;
  std::vector<const Replica*> replicas_;
  bool reached_ = false;
};

}  // namespace

std::vector<Orphans> FindOrphans(const Job& job, const Notify& warn) {
  std::vector<Orphans> found;
  for (const Job& each : JobsToSearch(job)) {
    Search search(each, warn);
    const Table& target = search.layout().target;
    for (const Replica* replica : search.replicas()) {
      for (const auto& [job_id, leftovers] : search.LeftoversOn(*replica)) {
        found.push_back({job_id, target.database + "." + target.name, replica->endpoint,
                         leftovers.names.size(), leftovers.committing});
      }
    }
  }
  return found;
}

uint64_t RemoveOrphans(const Job& job, const std::string& job_id, bool force, const Notify& warn) {
  uint64_t removed = 0;
  for (const Job& each : JobsToSearch(job)) {
    Search search(each, warn);
    std::vector<const Replica*> holders;
    bool committing = search.LedgerIsCommitting(job.ledger_table, job_id);
    for (const Replica* replica : search.replicas()) {
      const commit::Leftovers leftovers = search.LeftoversOn(*replica)[job_id];
      if (!leftovers.names.empty()) holders.push_back(replica);
      committing |= leftovers.committing;
    }
    if (committing && !force) {
      throw Error(
          ErrorKind::kCheck,
          fmt::format("job {} had begun its commit, so the table may have some of its rows",
                      job_id),
          "if it used --ledger-table, its own command finishes it; otherwise add --force, and "
          "delete those rows before you load the input again");
    }
    for (const Replica* replica : holders) {
      removed += commit::SweepJob(search.NodeOf(*replica), *replica, job_id);
    }
  }
  return removed;
}

}  // namespace partload::run
