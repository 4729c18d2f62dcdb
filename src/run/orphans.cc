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
#include "store/restore/bucket.h"
#include "store/restore/staging_tables.h"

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
  if (client.profile().release < Release{21, 6}) return jobs;
  // A staging table's comment names the table of its load.
  for (const cluster::Row& row : client.Select(
           "SELECT DISTINCT comment FROM system.tables WHERE startsWith(name, 'partload-')")) {
    const std::vector<SqlToken> words =
        row[0].starts_with('`') ? TokenizeSql(row[0]) : std::vector<SqlToken>();
    if (words.size() != 3) continue;
    Job each = job;
    each.database = words[0].Value();
    each.table = words[2].Value();
    const auto is_it = [&](const Job& other) {
      return other.database == each.database && other.table == each.table;
    };
    if (std::ranges::none_of(jobs, is_it)) jobs.push_back(std::move(each));
  }
  return jobs;
}

// Directories in detached/ can only be removed by a shell, however the job itself copies.
Job ForShells(Job job) {
  if (job.ship.restores()) job.ship.copy_method = "auto";
  return job;
}

// One table's replicas. Nodes are reached only if SQL is not enough.
class Search {
 public:
  Search(const Job& job, const Notify& warn)
      : job_(ForShells(job)), planner_(job_), draft_(planner_.Look()) {
    for (Shard& shard : draft_.plan.placement.shards) {
      for (Replica& replica : shard.replicas) {
        if (!replica.data_path.empty() ||
            (replica.problem.empty() && layout().local.engine.ends_with("MergeTree"))) {
          replicas_.push_back(&replica);
        } else if (!replica.problem.empty()) {
          warn(fmt::format("cannot look on {}: {}", replica.endpoint, replica.problem));
        }
      }
    }
    for (const FedTable& table : draft_.plan.fed) AddFedTable(table);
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
                   SqlString(replica.database), SqlString(TableNameOf(draft_.plan, replica))))) {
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

  // By job id: all the staging tables of each job that has one for this table. The others are for
  // the tables that its views feed.
  std::map<std::string, std::vector<store::StagingTable>> StagingTablesOn(const Replica& replica) {
    std::map<std::string, std::vector<store::StagingTable>> tables;
    if (Release::Of(replica.version) < Release{21, 6}) return tables;
    cluster::Client client = Connect(replica);
    const std::string target = SqlName(layout().target.database, layout().target.name);
    for (const store::StagingTable& table :
         store::ListStagingTables(client, store::StagingPrefix(""), target))
      tables[StagedName::Parse(table.name).value().job_id];
    for (auto& [job_id, its_tables] : tables) its_tables = StagingTablesOf(replica, job_id);
    return tables;
  }

  std::vector<store::StagingTable> StagingTablesOf(const Replica& replica,
                                                   const std::string& job_id) {
    cluster::Client client = Connect(replica);
    return store::ListStagingTables(client, store::StagingPrefix(job_id));
  }

  cluster::Client Connect(const Replica& replica) {
    return planner_.servers().Connect(replica.endpoint);
  }

  bool LedgerIsCommitting(const std::string& ledger_table, const std::string& job_id) {
    return !ledger_table.empty() && journal::Ledger({planner_.servers(), draft_.plan, ledger_table,
                                                     planner_.TableIds(draft_, false)})
                                        .IsCommitting(job_id);
  }

 private:
  void AddFedTable(const FedTable& table) {
    for (const Shard& shard : table.placement.shards) {
      for (const Replica& replica : shard.replicas) {
        const auto is_it = [&](const Replica* known) {
          return known->endpoint == replica.endpoint && known->table_id == replica.table_id;
        };
        if (!replica.data_path.empty() && std::ranges::none_of(replicas_, is_it))
          replicas_.push_back(&replica);
      }
    }
  }

  const Job job_;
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
      for (const auto& [job_id, tables] : search.StagingTablesOn(*replica)) {
        found.push_back({.job_id = job_id,
                         .table = target.database + "." + target.name,
                         .endpoint = replica->endpoint,
                         .committing = std::ranges::any_of(tables, &store::StagingTable::marked),
                         .staging_tables = tables.size()});
      }
    }
  }
  if (const std::string& via = job.ship.restore.via; !via.empty()) {
    std::map<std::string, uint64_t> objects;
    for (const auto& [backup, keys] :
         store::Bucket(via, job.secrets, job.patience).List(store::StagingPrefix("")))
      objects[StagedName::Parse(backup).value().job_id] += keys.size();
    for (const auto& [job_id, count] : objects)
      found.push_back({.job_id = job_id, .endpoint = via, .objects = count});
  }
  return found;
}

uint64_t RemoveOrphans(const Job& job, const std::string& job_id, bool force, const Notify& warn) {
  uint64_t removed = 0;
  for (const Job& each : JobsToSearch(job)) {
    Search search(each, warn);
    std::vector<const Replica*> holders;
    std::map<const Replica*, std::vector<store::StagingTable>> tables;
    bool committing = search.LedgerIsCommitting(job.ledger_table, job_id);
    for (const Replica* replica : search.replicas()) {
      const commit::Leftovers leftovers = search.LeftoversOn(*replica)[job_id];
      if (!leftovers.names.empty()) holders.push_back(replica);
      committing |= leftovers.committing;
      tables[replica] = search.StagingTablesOf(*replica, job_id);
      committing |= std::ranges::any_of(tables[replica], &store::StagingTable::marked);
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
    for (const auto& [replica, its_tables] : tables) {
      cluster::Client client = search.Connect(*replica);
      for (const store::StagingTable& table : its_tables)
        store::DropStagingTable(client, table, true);
      removed += its_tables.size();
    }
  }
  if (const std::string& via = job.ship.restore.via; !via.empty()) {
    const store::Bucket bucket(via, job.secrets, job.patience);
    for (const auto& [backup, keys] : bucket.List(store::StagingPrefix(job_id))) {
      bucket.Remove(backup, keys);
      ++removed;
    }
  }
  return removed;
}

}  // namespace partload::run
