#include "worker/rehearsal_staging.h"

#include <utility>

#include "base/file.h"
#include "worker/part_staging.h"

namespace partload::worker {

std::vector<BuiltPart> RehearsedParts(const Plan& plan, const std::vector<StagedPart>& parts) {
  std::vector<BuiltPart> built;
  built.reserve(parts.size());
  for (const StagedPart& part : parts) {
    built.push_back({.path = plan.placement.spool_dir + "/" + part.name,
                     .shard = part.shard,
                     .partition_id = part.dates.empty() ? part.partition_id : part.dates});
  }
  return built;
}

void RehearsalStaging::Watch(const types::Block& block, RowWatch& watch) {
  watch.FindDefaulted(block);
}

std::unique_ptr<write::Builder> RehearsalStaging::NewBuilder(write::BuildContext context) {
  return write::NewPartBuilder(std::move(context));
}

std::vector<StagedPart> RehearsalStaging::Deliver(const std::vector<store::NamedPart>& parts) {
  std::vector<StagedPart> staged;
  for (const auto& [part, name] : parts) {
    RenamePath(part.path, plan_.placement.spool_dir + "/" + name);
    staged.push_back({.name = name,
                      .shard = part.shard,
                      .partition_id = part.partition_id,
                      .rows = part.rows,
                      .bytes = part.bytes});
    SplitOffDates(staged.back());
  }
  return staged;
}

}  // namespace partload::worker
