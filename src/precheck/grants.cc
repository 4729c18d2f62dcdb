#include "precheck/grants.h"

#include <fmt/core.h>

#include <mutex>
#include <set>

#include "base/parallel.h"
#include "base/quote.h"
#include "base/text.h"
#include "cluster/grants.h"

namespace partload::precheck {

Check CheckGrants(const Job& job, const cluster::Servers& servers, const Plan& plan,
                  std::set<std::string>& asked) {
  const std::vector<const Replica*> destinations = plan.placement.destinations();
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
    const std::string table = SqlName(replica.database, plan.recipe.layout.local.name);
    need({"INSERT"}, table);
    if (!asked.contains(replica.endpoint)) {
      need({"SELECT"}, "system.parts");
      if (!client.KeepsQueryIds()) need({"SELECT"}, "system.processes");
    }
    if (job.restores()) {
      need({"CREATE TABLE", "DROP TABLE", "INSERT", "SELECT", "ALTER DELETE"},
           SqlName(replica.database) + ".*");
      need({"SELECT"}, "system.parts_columns");
      if (plan.recipe.layout.local.replicated()) need({"SELECT"}, "system.replication_queue");
    }
    if (job.replace_partitions) {
      need({"ALTER DELETE"}, table);
      need({"CREATE TABLE", "DROP TABLE", "INSERT", "SELECT"}, SqlName(replica.database) + ".*");
    }
  });
  for (const Replica* replica : destinations) asked.insert(replica->endpoint);
  if (missing.empty())
    return {"grants", Check::Level::kOk, job.server.user + " may load the table"};
  return {"grants", Check::Level::kFail,
          fmt::format("{} lacks {}", job.server.user, FormatCount(missing.size(), "grant")),
          "run on every server:\n" + Join({missing.begin(), missing.end()}, "\n")};
}

}  // namespace partload::precheck
