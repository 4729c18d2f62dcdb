#include "placement/method_planners.h"

#include <algorithm>

#include "base/quote.h"
#include "cluster/codes.h"
#include "placement/lookups.h"
#include "write/checks.h"

namespace partload::placement {
namespace {

// The servers only attach, so all that an INSERT would have them do is planned here.
class PartsPlanner final : public MethodPlanner {
 public:
  void AddViews(const cluster::Servers& servers, cluster::ViewGraphCache& views,
                Draft& draft) const override {
    cluster::ViewGraph graph = views.Get(servers, draft.discovery);
    draft.plan.recipe.views = std::move(graph.views);
    draft.plan.fed = std::move(graph.fed);
    draft.view_refusal = std::move(graph.refusal);
  }

  void AddLookups(const cluster::Servers& servers, Draft& draft) const override {
    try {
      draft.plan.recipe.lookups = CopyLookups(servers, draft.plan, draft.discovery.entry.endpoint);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kCheck) throw;
      draft.lookup_refusal = error;
    }
  }

  std::vector<Check> CheckEntry(const Draft& draft) const override {
    const Replica& entry = draft.discovery.entry;
    if (!entry.balanced || draft.plan.recipe.layout.target.distributed()) return {};
    return {{"replicas", Check::Level::kFail,
             entry.endpoint + " leads to several servers, but a part must be attached by the "
                              "server that has its files",
             "name the servers themselves in --host, or use --method insert"}};
  }

  std::vector<Check> CheckTable(const Plan& plan) const override {
    return write::CheckTableForParts(plan);
  }
};

// Rows go straight to their shards where they can, and else through the Distributed table.
class InsertPlanner final : public MethodPlanner {
 public:
  std::string WhyThroughTarget(const cluster::Servers& servers, const Draft& draft) const override {
    const Layout& layout = draft.plan.recipe.layout;
    if (!layout.target.distributed()) return "";
    if (!layout.target.views.empty()) return "it has materialized views of its own";
    const auto lacks_destination = [](const Shard& shard) {
      return shard.weight > 0 && shard.destinations.empty();
    };
    if (std::ranges::any_of(draft.plan.placement.shards, lacks_destination))
      return EntryReachesShards(servers, draft) ? "only the server can reach the shards" : "";
    const auto needs_server = [](const Check& check) {
      return check.id == "sharding-key" && check.level == Check::Level::kFail;
    };
    return !layout.sharding_key.empty() && std::ranges::any_of(CheckTable(draft.plan), needs_server)
               ? "only the server can evaluate its sharding key"
               : "";
  }

  std::vector<Check> CheckTable(const Plan& plan) const override {
    return write::CheckTableForInserts(plan);
  }

 private:
  // If not, a shard is simply down.
  static bool EntryReachesShards(const cluster::Servers& servers, const Draft& draft) {
    const Table& target = draft.plan.recipe.layout.target;
    cluster::Client client = servers.Connect(draft.discovery.entry.endpoint);
    try {
      client.SelectValue("SELECT count() FROM " + SqlName(target.database, target.name));
      return true;
    } catch (const Error& error) {
      return error.server_code() == cluster::kAccessDenied;
    }
  }
};

}  // namespace

const MethodPlanner& PlannerFor(Method method) {
  static const PartsPlanner parts;
  static const InsertPlanner inserts;
  if (method == Method::kInsert) return inserts;
  return parts;
}

}  // namespace partload::placement
