#include "commit/context.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace partload::commit {
namespace {

std::string VisitNote(int shard, int replica) {
  return fmt::format("visited {} {}", shard, replica);
}

}  // namespace

std::string StagingName(const Plan& plan) {
  constexpr size_t kKeyDigits = 12;
  const std::string name = "partload_" + plan.job_id;
  return plan.table.empty() ? name : name + "_" + Fingerprint(plan.table).substr(0, kKeyDigits);
}

std::vector<ReplicaParts> GroupByReplica(const Plan& plan,
                                         const std::vector<journal::PartRecord>& parts) {
  std::map<std::pair<int, int>, std::vector<journal::PartRecord>> by_replica;
  for (const Shard& shard : plan.placement.shards) {
    for (const int replica : shard.destinations) by_replica[{shard.number, replica}];
  }
  for (const journal::PartRecord& record : parts) {
    by_replica[{record.part.shard, record.part.replica}].push_back(record);
  }
  std::vector<ReplicaParts> groups;
  groups.reserve(by_replica.size());
  for (auto& [place, its_parts] : by_replica) {
    groups.push_back({&plan.placement.shard(place.first), place.second, std::move(its_parts)});
  }
  return groups;
}

void AskIfPossible(const Context& context, const std::function<void()>& question) {
  try {
    question();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInterrupted) throw;
    context.notify("cannot tell whether some rows are in the table: " + error.message());
  }
}

void MarkVisited(journal::JobLog& log, int shard, int replica) {
  log.SetNote(VisitNote(shard, replica), "");
}

std::vector<const Replica*> VisitedReplicas(const Context& context) {
  const std::map<std::string, std::string> notes = context.log.Notes();
  std::vector<const Replica*> replicas;
  for (const Shard& shard : context.plan.placement.shards) {
    for (int i = 0; i < std::ssize(shard.replicas); ++i) {
      if (std::ranges::count(shard.destinations, i) > 0 ||
          notes.contains(VisitNote(shard.number, i))) {
        replicas.push_back(&shard.replicas[i]);
      }
    }
  }
  return replicas;
}

}  // namespace partload::commit
