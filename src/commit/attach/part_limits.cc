#include "commit/attach/part_limits.h"

#include <fmt/core.h>

#include "base/quote.h"
#include "base/text.h"
#include "model/definition.h"

namespace partload::commit {

Check CheckPartitions(const Plan& plan, uint64_t partitions, uint64_t parts_on_a_shard) {
  constexpr uint64_t kUsualMost = 100;  // As ClickHouse's max_partitions_per_insert_block.
  const std::string message = "the rows span " + FormatCount(partitions, "partition");
  for (const Shard& shard : plan.placement.shards) {
    for (const int i : shard.destinations) {
      const uint64_t most =
          MergeTreeSetting(plan.recipe.layout.local, shard.replicas[i], "max_parts_in_total")
              .value_or(0);
      if (most == 0 || parts_on_a_shard < most) continue;
      return {"partitions", Check::Level::kFail,
              fmt::format("{}, which makes {} on a shard; at {} the table refuses INSERTs", message,
                          FormatCount(parts_on_a_shard, "part"), FormatCount(most)),
              "use a coarser PARTITION BY, or raise the table's max_parts_in_total"};
    }
  }
  if (partitions <= kUsualMost) return {"partitions", Check::Level::kOk, message};
  return {"partitions", Check::Level::kWarn, message + "; expect many small parts",
          "order the input by partition, or raise --memory"};
}

std::string CrowdedDestination(const cluster::Servers& servers, const Plan& plan) {
  const Layout& layout = plan.recipe.layout;
  for (const Replica* replica : plan.placement.destinations()) {
    const uint64_t most =
        MergeTreeSetting(layout.local, *replica, "parts_to_delay_insert").value_or(0);
    const std::string parts =
        servers.Connect(replica->endpoint)
            .SelectValue(fmt::format(
                "SELECT count() AS parts FROM system.parts WHERE active AND database = {} AND "
                "table = {} "
                "GROUP BY partition HAVING avg(bytes_on_disk) < {} ORDER BY parts DESC LIMIT 1",
                SqlString(replica->database), SqlString(layout.local.name), kGiB));
    if (most != 0 && ParseUnsigned(parts).value_or(0) >= most) {
      return fmt::format("{} has {} parts in one partition", replica->endpoint, parts);
    }
  }
  return "";
}

}  // namespace partload::commit
