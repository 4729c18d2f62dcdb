#include "commit/attach/server_parts.h"

#include <algorithm>

#include "model/definition.h"

namespace partload::commit {
namespace {

bool MayHaveMerged(const cluster::ServerPart& part, const journal::PartRecord& record) {
  return part.max_block > record.last_block && part.min_block < part.max_block;
}

bool IsCopyOf(const cluster::ServerPart& part, const journal::PartRecord& record) {
  return !part.uuid.empty() && part.uuid == record.part.uuid && !part.lacks_files();
}

}  // namespace

PartLimit PartLimit::Of(const Table& table, const Replica& replica) {
  const auto setting = [&](const char* name) {
    return MergeTreeSetting(table, replica, name).value_or(0);
  };
  uint64_t least = setting("parts_to_throw_insert");
  const uint64_t delay = setting("parts_to_delay_insert");
  if (delay != 0 && (least == 0 || delay < least)) least = delay;
  // Merging can bring a partition down to one part, and no further.
  return {least == 0 ? 0 : std::max<uint64_t>(2, least * 3 / 4),
          setting("max_avg_part_size_for_too_many_parts")};
}

ServerParts::ServerParts(const std::vector<cluster::ServerPart>& parts) {
  for (const cluster::ServerPart& part : parts) partitions_[part.partition_id].push_back(part);
}

const std::vector<cluster::ServerPart>& ServerParts::In(const std::string& partition_id) const {
  static const std::vector<cluster::ServerPart> none;
  const auto found = partitions_.find(partition_id);
  return found == partitions_.end() ? none : found->second;
}

int64_t ServerParts::LastBlock(const std::string& partition_id) const {
  int64_t last = -1;
  for (const cluster::ServerPart& part : In(partition_id)) last = std::max(last, part.max_block);
  return last;
}

size_t ServerParts::Room(std::span<const journal::PartRecord> parts, const PartLimit& limit) const {
  if (limit.parts == 0) return parts.size();
  std::map<std::string, uint64_t> added;
  for (size_t i = 0; i < parts.size(); ++i) {
    uint64_t count = ++added[parts[i].part.partition_id];
    uint64_t bytes = 0;
    for (const cluster::ServerPart& part : In(parts[i].part.partition_id)) {
      count += part.active ? 1 : 0;
      bytes += part.active ? part.bytes : 0;
    }
    const bool exempt = limit.large_part_bytes != 0 && bytes / count > limit.large_part_bytes;
    if (count > limit.parts && !exempt) return i;
  }
  return parts.size();
}

std::optional<journal::PartRecord> ServerParts::FirstMissing(
    std::span<const journal::PartRecord> parts) const {
  std::set<std::pair<std::string, int64_t>> matched;
  for (const journal::PartRecord& record : parts) {
    const std::vector<cluster::ServerPart>& candidates = In(record.part.partition_id);
    const auto is_it = [&](const cluster::ServerPart& part) {
      return part.min_block > record.last_block && part.min_block == part.max_block &&
             part.rows == record.part.rows && !part.lacks_files() &&
             matched.emplace(part.partition_id, part.min_block).second;
    };
    const auto may_hide_it = [&](const cluster::ServerPart& part) {
      return MayHaveMerged(part, record);
    };
    if (std::ranges::none_of(candidates, is_it) && std::ranges::none_of(candidates, may_hide_it)) {
      return record;
    }
  }
  return std::nullopt;
}

bool ServerParts::Holds(const journal::PartRecord& record, bool or_merged) const {
  return std::ranges::any_of(In(record.part.partition_id), [&](const cluster::ServerPart& part) {
    return IsCopyOf(part, record) || (or_merged && MayHaveMerged(part, record));
  });
}

std::optional<journal::PartRecord> ServerParts::FirstDoubled(
    std::span<const journal::PartRecord> parts) const {
  for (const journal::PartRecord& record : parts) {
    const auto is_active_copy = [&](const cluster::ServerPart& part) {
      return part.active && IsCopyOf(part, record);
    };
    if (std::ranges::count_if(In(record.part.partition_id), is_active_copy) > 1) return record;
  }
  return std::nullopt;
}

std::set<std::string> PartitionsOf(std::span<const journal::PartRecord> parts) {
  std::set<std::string> partitions;
  for (const journal::PartRecord& record : parts) partitions.insert(record.part.partition_id);
  return partitions;
}

}  // namespace partload::commit
