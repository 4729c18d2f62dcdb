#include "commit/attach/replicas.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/interrupt.h"
#include "base/quote.h"
#include "cluster/parts.h"
#include "commit/attach/names.h"
#include "commit/attach/server_parts.h"
#include "store/shell/detached.h"

namespace partload::commit {
namespace {

constexpr Duration kLongestSearch = std::chrono::seconds(20);

std::vector<cluster::ServerPart> PartsOn(const Context& context, const Replica& replica,
                                         const std::set<std::string>& partitions) {
  cluster::Client client = context.servers.Connect(replica.endpoint);
  return cluster::ListParts(client, replica.database, context.plan.recipe.layout.local.name,
                            partitions);
}

bool HasPart(const Context& context, const Replica& replica, const Replica& source,
             const journal::PartRecord& record) {
  const StagedPart& part = record.part;
  if (!part.uuid.empty()) {
    return ServerParts(PartsOn(context, replica, {part.partition_id})).Holds(record, false);
  }
  // Without knowing when it was sent, an older part with the same rows could pass for it.
  if (record.sent == 0) return false;
  for (const cluster::ServerPart& other : PartsOn(context, replica, {part.partition_id})) {
    if (other.min_block <= record.last_block || other.rows != part.rows) continue;
    store::Detached ours(context.nodes.For(source), source.data_path);
    store::Detached theirs(context.nodes.For(replica), replica.data_path);
    const std::string checksums = ours.ChecksumsOf(KeptName(part));
    if (!checksums.empty() && checksums == theirs.ChecksumsAt(other.path)) return true;
  }
  return false;
}

bool Covers(const std::vector<cluster::ServerPart>& parts, const cluster::ServerPart& wanted) {
  const auto has_block = [&](int64_t block) {
    return std::ranges::any_of(parts, [&](const cluster::ServerPart& part) {
      return part.active && part.partition_id == wanted.partition_id && part.min_block <= block &&
             block <= part.max_block;
    });
  };
  return !wanted.active || wanted.rows == 0 ||
         (has_block(wanted.min_block) && has_block(wanted.max_block));
}

// What `replica` still lacks when it has stopped making progress for the time-out.
size_t AwaitReplica(const Context& context, const Replica& replica,
                    std::vector<cluster::ServerPart> wanted,
                    const std::set<std::string>& partitions) {
  SteadyClock::time_point progressed = SteadyClock::now();
  for (int round = 1;; ++round) {
    const std::vector<cluster::ServerPart> has = PartsOn(context, replica, partitions);
    if (std::erase_if(wanted, [&](const auto& part) { return Covers(has, part); }) > 0) {
      progressed = SteadyClock::now();
    }
    if (wanted.empty() || Since(progressed) > context.plan.access.patience.timeout)
      return wanted.size();
    SleepFor(Duration(std::min(25 * round, 1000)));
  }
}

}  // namespace

bool FindOnOtherReplicas(const Context& context, const Shard& shard, const Replica& source,
                         const journal::PartRecord& record) {
  const SteadyClock::time_point start = SteadyClock::now();
  while (shard.replicas.size() > 1) {
    for (const Replica& replica : shard.replicas) {
      try {
        if (replica.endpoint != source.endpoint && HasPart(context, replica, source, record)) {
          return true;
        }
      } catch (const Error& error) {
        if (error.kind() == ErrorKind::kInterrupted) throw;
      }
    }
    if (Since(start) > std::min(context.plan.access.patience.timeout, kLongestSearch)) break;
    SleepFor(Duration(200));
  }
  return false;
}

void AwaitReplicas(const Context& context, const Shard& shard, const Replica& source,
                   const std::set<std::string>& partitions) {
  for (const Replica& replica : shard.replicas) {
    if (replica.endpoint == source.endpoint || partitions.empty()) continue;
    std::string obstacle = replica.problem;
    try {
      if (obstacle.empty()) {
        const size_t lacking =
            AwaitReplica(context, replica, PartsOn(context, source, partitions), partitions);
        if (lacking > 0) obstacle = "it still lacks " + FormatCount(lacking, "part");
      }
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInterrupted) throw;
      obstacle = error.message();
    }
    if (obstacle.empty()) continue;
    context.notify(fmt::format("the replica {} will fetch the new rows later: {}", replica.endpoint,
                               obstacle));
  }
}

}  // namespace partload::commit
