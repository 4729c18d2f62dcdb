#include "commit/insert/insert_committer.h"

#include "base/file.h"
#include "base/parallel.h"
#include "commit/insert/insert.h"
#include "commit/insert/send.h"
#include "commit/views.h"

namespace partload::commit {
namespace {

Check CheckDeduplication(const cluster::Servers& servers, const Plan& plan) {
  std::string danger;
  for (const Replica* replica : plan.placement.destinations()) {
    cluster::Client client = servers.Connect(replica->endpoint);
    try {
      CheckSettings(plan, client);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kCheck) throw;
      return {"deduplication", Check::Level::kFail, error.message(), error.hint()};
    }
    if (danger.empty()) danger = WhyRepeatsAreUnsafe(plan, *replica, client.profile());
  }
  if (danger.empty())
    return {"deduplication", Check::Level::kOk, "the table drops a repeated INSERT"};
  return {"deduplication", Check::Level::kWarn,
          "if the reply to an INSERT is lost, the load stops with exit 7 and asks you, since " +
              danger};
}

}  // namespace

std::vector<Check> InsertCommitter::Precheck(const Job& /*job*/, const cluster::Servers& servers,
                                             const Plan& plan) const {
  const std::string views = ViewNames(plan.recipe.layout);
  return {{"views", Check::Level::kOk,
           views.empty() ? "no materialized views" : "the INSERTs feed " + views},
          CheckDeduplication(servers, plan)};
}

std::string InsertCommitter::Congestion(const Context& /*context*/) const {
  return "";  // The server holds an INSERT back itself.
}

std::set<std::string> InsertCommitter::Staged(const Context& context,
                                              const ReplicaParts& group) const {
  std::set<std::string> names;
  for (const journal::PartRecord& record : group.parts) {
    if (PathExists(SpoolPath(context.plan, record.part.name))) names.insert(record.part.name);
  }
  return names;
}

void InsertCommitter::Prepare(const Context& /*context*/,
                              const std::vector<journal::PartRecord>& /*parts*/,
                              std::vector<Replacement>& /*replacements*/) const {}

void InsertCommitter::Commit(const Context& context, bool /*fresh*/) const {
  std::vector<ReplicaParts> groups = GroupByReplica(context.plan, context.log.Parts());
  InParallel(groups.size(), [&](size_t i) { SendAll(context, groups[i]); });
}

void InsertCommitter::TakeAnswer(const Context& /*context*/, journal::PartRecord /*record*/,
                                 bool /*attached*/) const {}

Swept InsertCommitter::Sweep(const Context& context) const {
  RemoveTree(context.plan.placement.spool_dir);
  return {};
}

}  // namespace partload::commit
