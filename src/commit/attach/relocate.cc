#include "commit/attach/relocate.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/failpoint.h"
#include "cluster/describe.h"
#include "commit/attach/live_server.h"
#include "commit/attach/names.h"
#include "commit/attach/settle.h"
#include "store/shipper.h"

namespace partload::commit {
namespace {

std::string ProblemNow(const Context& context, const Replica& replica) {
  try {
    cluster::Client client = context.servers.Connect(replica.endpoint);
    return cluster::KeeperProblem(client, replica.database, context.plan.recipe.layout.local.name);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kTemporary) throw;
    return error.message();
  }
}

// Those that are surely not attached, or nothing if one may be.
std::optional<std::vector<journal::PartRecord>> MovableParts(
    const Context& context, LiveServer& source, std::vector<journal::PartRecord>& parts) {
  FenceNamed(source.target(), parts);
  const Listing listing(source.List());
  std::vector<journal::PartRecord> movable;
  for (journal::PartRecord& record : parts) {
    if (record.state == journal::PartState::kAttached) continue;
    if (listing.Find(record.part).staged && !record.doubted) {
      movable.push_back(record);
    } else if (source.OtherReplicaHas(record)) {
      record.state = journal::PartState::kAttached;
      context.log.Save({record});
    } else {
      return std::nullopt;
    }
  }
  return movable;
}

void CopyParts(const Context& context, LiveServer& source, const Shard& shard, int to,
               const std::vector<journal::PartRecord>& parts) {
  Plan plan = context.plan;
  plan.placement.shards.at(shard.number - 1).destinations = {to};
  const Replica& replica = shard.replicas[to];
  store::Detached destination(context.nodes.For(replica), replica.data_path);
  store::Shipper shipper(plan, {context.nodes, plan.access.ship.bytes_per_second, context.notify});
  const TempDir folder(context.work_dir, "relocate-");
  MarkVisited(context.log, shard.number, to);
  for (const journal::PartRecord& record : parts) {
    const StagedPart& part = record.part;
    const std::string path = folder.path() + "/" + part.name;
    destination.Remove({part.name});
    source.detached().Fetch(part.name, path);
    const BuiltPart fetched{path, part.shard, part.partition_id, part.rows, part.bytes, part.uuid};
    if (shipper.Ship({{fetched, part.name}}).at(0).checksum != part.checksum) {
      throw Error(ErrorKind::kTemporary, fmt::format("{} was damaged on its way from {}", part.name,
                                                     source.target().replica.host));
    }
  }
}

}  // namespace

std::optional<int> Relocate(const Context& context, const Shard& shard, int from,
                            std::vector<journal::PartRecord>& parts) {
  const std::string problem = ProblemNow(context, shard.replicas[from]);
  if (problem.empty()) return std::nullopt;
  const auto healthy = std::ranges::find_if(shard.replicas, [&](const Replica& replica) {
    return !replica.data_path.empty() && ProblemNow(context, replica).empty();
  });
  if (healthy == shard.replicas.end() || healthy == shard.replicas.begin() + from)
    return std::nullopt;
  const int to = static_cast<int>(healthy - shard.replicas.begin());

  try {
    LiveServer source(context, shard, shard.replicas[from], context.plan.recipe.layout.local);
    std::optional<std::vector<journal::PartRecord>> movable = MovableParts(context, source, parts);
    if (!movable) return std::nullopt;
    context.notify(fmt::format("attaching on {} in place of {}: {}", healthy->endpoint,
                               source.target().replica.endpoint, problem));
    CopyParts(context, source, shard, to, *movable);
    Failpoint("relocate.copied");
    for (journal::PartRecord& record : *movable) {
      record.part.replica = to;
      record.state = journal::PartState::kStaged;
    }
    context.log.Save(*movable);
    parts = std::move(*movable);
    return to;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kTemporary) throw;
    context.notify("cannot move the parts to another replica: " + error.message());
    return std::nullopt;
  }
}

}  // namespace partload::commit
