#include "precheck/save_mode.h"

#include <fmt/core.h>

#include "base/quote.h"
#include "base/text.h"
#include "cluster/codes.h"
#include "cluster/discover.h"
#include "cluster/grants.h"

namespace partload::precheck {
namespace {

constexpr char kSaveMode[] = "save-mode";

Check CheckEmpty(const cluster::Servers& servers, const Layout& layout) {
  const std::string table = SqlName(layout.target.database, layout.target.name);
  if (cluster::ConnectToFirstEntry(servers).Select("SELECT 1 FROM " + table + " LIMIT 1").empty())
    return {kSaveMode, Check::Level::kOk, "the table is empty"};
  return {kSaveMode, Check::Level::kFail,
          fmt::format("SOURCE_ALREADY_HAS_DATA: {}.{} has rows", layout.target.database,
                      layout.target.name),
          "empty it, or choose another data_save_mode than ERROR_WHEN_DATA_EXISTS"};
}

Check CheckTruncate(const Job& job, const cluster::Servers& servers, const Plan& plan) {
  const Table& local = plan.recipe.layout.local;
  if (!local.engine.ends_with("MergeTree")) {
    return {kSaveMode, Check::Level::kFail,
            local.distributed() ? "DROP_DATA must reach each shard, and this load does not"
                                : "DROP_DATA needs a MergeTree table, not " + local.engine,
            "use CUSTOM_PROCESSING, with a TRUNCATE in custom_sql"};
  }
  for (const Shard& shard : plan.placement.shards) {
    for (const Replica& replica : shard.replicas) {
      if (!replica.problem.empty()) {
        if (local.replicated() && !shard.destinations.empty()) continue;
        return {kSaveMode, Check::Level::kFail,
                fmt::format("DROP_DATA cannot empty {}: {}", replica.endpoint, replica.problem)};
      }
      cluster::Client client = servers.Connect(replica.endpoint);
      const std::vector<std::string> grants = cluster::MissingGrants(
          client, job.server.user, {"TRUNCATE"}, SqlName(replica.database, local.name));
      if (grants.empty()) continue;
      return {kSaveMode, Check::Level::kFail, job.server.user + " may not empty the table",
              "run on every server:\n" + Join(grants, "\n")};
    }
  }
  return {kSaveMode, Check::Level::kOk, "the table will be emptied, once all the input is staged"};
}

Check CheckCustomSql(const Job& job, const cluster::Servers& servers) {
  cluster::Client client = cluster::ConnectToFirstEntry(servers);
  try {
    if (client.profile().release >= Release{20, 6})
      client.SendVerbatim("EXPLAIN AST " + job.sink.custom_sql);
  } catch (const Error& error) {
    if (error.server_code() != cluster::kSyntaxError) throw;
    return {kSaveMode, Check::Level::kFail, "custom_sql: " + error.message()};
  }
  return {kSaveMode, Check::Level::kOk, "custom_sql will run, once all the input is staged"};
}

}  // namespace

std::vector<Check> CheckSaveMode(const Job& job, const cluster::Servers& servers,
                                 const Plan& plan) {
  if (job.sink.save_mode == SaveMode::kRequireEmpty)
    return {CheckEmpty(servers, plan.recipe.layout)};
  if (job.sink.save_mode == SaveMode::kTruncate) return {CheckTruncate(job, servers, plan)};
  if (!job.sink.custom_sql.empty()) return {CheckCustomSql(job, servers)};
  return {};
}

}  // namespace partload::precheck
