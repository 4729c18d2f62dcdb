#include "build/part_collector.h"

#include <algorithm>

#include "build/part_files.h"

namespace partload::build {
namespace {

// A part of this size is worth shipping. Merging it here would cost as much as writing it did.
constexpr uint64_t kLargePartBytes = 2 * kMiB;
// Small parts are merged when they add up to this, or become this many.
constexpr uint64_t kMergedPartBytes = 32 * kMiB;
constexpr size_t kMostPartsInMerge = 64;
// The most that waits on disk.
constexpr uint64_t kMostHeldBytes = 4 * kGiB;

uint64_t Total(const std::vector<BuiltPart>& parts, uint64_t BuiltPart::* field) {
  uint64_t total = 0;
  for (const BuiltPart& part : parts) total += part.*field;
  return total;
}

void MoveParts(std::vector<BuiltPart>& from, size_t count, std::vector<BuiltPart>& to) {
  to.insert(to.end(), from.begin(), from.begin() + count);
  from.erase(from.begin(), from.begin() + count);
}

}  // namespace

PartCollector::PartCollector(const Layout& layout, bool collapses,
                             std::unique_ptr<PartWriter> writer, PartSink sink)
    : layout_(layout), collapses_(collapses), writer_(std::move(writer)), sink_(std::move(sink)) {}

void PartCollector::Take(const RoutedRows& rows) {
  std::vector<BuiltPart> parts = writer_->Write(rows);
  CountCollapsed(rows.rows, parts);
  Partitions& held = held_[rows.shard];
  for (BuiltPart& part : parts) held[part.partition_id].push_back(std::move(part));
  Release(held, !writer_->CanMerge());
}

void PartCollector::EndRound(bool last) {
  uint64_t held_bytes = 0;
  for (const auto& [shard, held] : held_) {
    for (const auto& [partition, parts] : held) held_bytes += Total(parts, &BuiltPart::bytes);
  }
  if (!last && held_bytes < kMostHeldBytes) return;
  for (auto& [shard, held] : held_) Release(held, true);
}

void PartCollector::CountCollapsed(uint64_t rows_before, const std::vector<BuiltPart>& parts) {
  // In any other table, a missing row must show as a mismatch.
  if (collapses_)
    counts_.collapsed += rows_before - std::min(rows_before, Total(parts, &BuiltPart::rows));
}

void PartCollector::Release(Partitions& held, bool everything) {
  const auto is_large = [](const BuiltPart& part) { return part.bytes >= kLargePartBytes; };
  // Each pass takes from each partition the small parts before its first large one, or that one.
  while (true) {
    std::vector<BuiltPart> ready;
    std::vector<BuiltPart> to_merge;
    for (auto& [partition, parts] : held) {
      const size_t small = std::ranges::find_if(parts, is_large) - parts.begin();
      const bool due = everything || small < parts.size() || small >= kMostPartsInMerge ||
                       Total(parts, &BuiltPart::bytes) >= kMergedPartBytes;
      if (parts.empty() || !due) continue;
      if (small > 1 && writer_->CanMerge()) {
        MoveParts(parts, small, to_merge);
      } else {
        MoveParts(parts, 1, ready);
      }
    }
    if (ready.empty() && to_merge.empty()) return;
    if (!to_merge.empty()) {
      std::vector<BuiltPart> merged = writer_->Merge(to_merge);
      CountCollapsed(Total(to_merge, &BuiltPart::rows), merged);
      MoveParts(merged, merged.size(), ready);
    }
    for (const BuiltPart& part : ready) FitToShard(part, layout_);
    counts_.staged += Total(ready, &BuiltPart::rows);
    if (!ready.empty()) sink_(std::move(ready));
  }
}

}  // namespace partload::build
