#include "job/relocate.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/failpoint.h"
#include "cluster/describe.h"
#include "commit/attach/names.h"
#include "commit/attach/replicas.h"
#include "commit/attach/settle.h"
#include "store/shipper.h"

namespace partload::job {
namespace {

std::string ProblemNow(const commit::Context& context, const Replica& replica) {
  try {
    cluster::Client client = context.servers.Connect(replica.endpoint);
    return cluster::KeeperProblem(client, replica.database, context.plan.layout.local.name);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kTemporary) throw;
    return error.message();
  }
}

// Those that are surely not attached, or nothing if one may be.
std::optional<std::vector<journal::PartRecord>> MovableParts(
    const commit::Context& context, commit::Target& source,
    std::vector<journal::PartRecord>& parts) {
  commit::FenceNamed(source, parts);
  const commit::Listing listing(source.detached.List());
  std::vector<journal::PartRecord> movable;
  for (journal::PartRecord& record : parts) {
    if (record.state == journal::PartState::kAttached) continue;
    if (listing.Find(record.part).staged && !record.doubted) {
      movable.push_back(record);
    } else if (commit::FindOnOtherReplicas(context, source.shard, source.replica, record)) {
      record.state = journal::PartState::kAttached;
      context.log.Save({record});
    } else {
      return std::nullopt;
    }
  }
  return movable;
}

void CopyParts(HeldJob& job, const commit::Context& context, commit::Target& source, int to,
               const std::vector<journal::PartRecord>& parts) {
  Plan plan = context.plan;
  plan.layout.shards.at(source.shard.number - 1).destinations = {to};
  const Replica& replica = source.shard.replicas[to];
  store::Detached destination(context.nodes.For(replica), replica.data_path);
  store::Shipper shipper(plan, context.nodes, plan.ship.bytes_per_second, context.notify);
  const TempDir folder(job.services().work_dir, "relocate-");
  job.Visit(source.shard.number, to);
  for (const journal::PartRecord& record : parts) {
    const StagedPart& part = record.part;
    const std::string path = folder.path() + "/" + part.name;
    destination.Remove({part.name});
    source.detached.Fetch(part.name, path);
    const BuiltPart fetched{path, part.shard, part.partition_id, part.rows, part.bytes, part.uuid};
    if (shipper.Ship({{fetched, part.name}}).at(0).checksum != part.checksum) {
      throw Error(ErrorKind::kTemporary,
                  fmt::format("{} was damaged on its way from {}", part.name, source.replica.host));
    }
  }
}

}  // namespace

std::optional<int> Relocate(HeldJob& job, const commit::Context& context, const Shard& shard,
                            int from, std::vector<journal::PartRecord>& parts) {
  const std::string problem = ProblemNow(context, shard.replicas[from]);
  if (problem.empty()) return std::nullopt;
  const auto healthy = std::ranges::find_if(shard.replicas, [&](const Replica& replica) {
    return !replica.data_path.empty() && ProblemNow(context, replica).empty();
  });
  if (healthy == shard.replicas.end() || healthy == shard.replicas.begin() + from)
    return std::nullopt;
  const int to = static_cast<int>(healthy - shard.replicas.begin());

  try {
    commit::Target source(context, shard, shard.replicas[from], context.plan.layout.local);
    std::optional<std::vector<journal::PartRecord>> movable = MovableParts(context, source, parts);
    if (!movable) return std::nullopt;
    context.notify(fmt::format("attaching on {} in place of {}: {}", healthy->endpoint,
                               source.replica.endpoint, problem));
    CopyParts(job, context, source, to, *movable);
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

}  // namespace partload::job
