#include "write/part_collector.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <optional>

#include "base/parallel.h"
#include "write/part_files.h"
#include "write/pieces.h"

namespace partload::write {
namespace {

// A part of this size is worth shipping. Merging it here would cost as much as writing it did.
constexpr uint64_t kLargePartBytes = 2 * kMiB;
// Small parts are merged when they add up to this, or become this many.
constexpr uint64_t kMergedPartBytes = 32 * kMiB;
constexpr size_t kMostPartsInMerge = 64;
// The most that waits on disk.
constexpr uint64_t kMostHeldBytes = 4 * kGiB;
// Making a writer takes about as long as writing this many values.
constexpr uint64_t kValuesForWriter = 1'000'000;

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
                             Pool<PartWriter>::Maker make_writer, const route::Budget& budget,
                             PartSink sink)
    : layout_(layout),
      collapses_(collapses),
      writers_(std::move(make_writer)),
      budget_(budget),
      sink_(std::move(sink)) {
  writers_.Borrow();
}

bool PartCollector::WouldSplit(const route::Round& round) {
  const auto writer = writers_.Borrow();
  for (size_t i = 0; i < round.size() && round[i].select.empty(); ++i) {
    if (i > 0 && round[i].bucket == round[i - 1].bucket) return true;
    if (round[i].bytes() > budget_.stored_block_bytes && !writer->TakesWhole(round[i])) return true;
  }
  return false;
}

uint64_t PartCollector::WritersFor(const route::Round& pieces) {
  const auto writer = writers_.Borrow();
  uint64_t values = 0;
  uint64_t writers = budget_.threads;
  for (const route::RoutedRows& piece : pieces) {
    values += piece.rows * piece.fields.size();
    if (writer->TakesWhole(piece)) continue;
    // Blocks from the spill may be so large that only one fits the memory.
    const uint64_t joined = std::min(piece.bytes(), piece.join_bytes);
    writers = std::min<uint64_t>({writers, static_cast<uint64_t>(budget_.writers),
                                  budget_.spilled_block_bytes / (joined + 1)});
  }
  return std::clamp<uint64_t>(writers, 1, values / kValuesForWriter + 1);
}

void PartCollector::WritePieces(const route::Round& pieces, bool last) {
  std::map<int, size_t> last_of_shard;
  for (size_t i = 0; i < pieces.size(); ++i) {
    last_of_shard[pieces[i].shard] = i;
    row_bytes_ = std::max(row_bytes_, pieces[i].row_bytes);
  }

  std::mutex mutex;  // Guards these, and the collecting.
  std::vector<std::optional<std::vector<BuiltPart>>> written(pieces.size());
  size_t next = 0;
  std::atomic<bool> failed = false;
  const auto write = [&](size_t i) {
    if (failed) return;
    try {
      const auto writer = writers_.Borrow();
      std::vector<BuiltPart> parts = writer->Write(pieces[i]);
      const std::lock_guard lock(mutex);
      written[i] = std::move(parts);
      // If one fails, `next` stays at it, and it is then empty.
      for (; next < pieces.size() && written[next]; ++next) {
        Collect(pieces[next], *std::exchange(written[next], std::nullopt),
                last && last_of_shard[pieces[next].shard] == next, *writer);
      }
    } catch (...) {
      failed = true;
      throw;
    }
  };
  InParallel(pieces.size(), write, WritersFor(pieces));
}

void PartCollector::TakeRound(const route::Round& round, bool last) {
  const route::Round pieces = PiecesOf(round, *writers_.Borrow());
  WritePieces(pieces, last);
  uint64_t held_bytes = 0;
  for (const auto& [shard, held] : held_) {
    for (const auto& [partition, parts] : held) held_bytes += Total(parts, &BuiltPart::bytes);
  }
  if (!last && held_bytes < kMostHeldBytes) return;
  for (auto& [shard, held] : held_) Release(held, true, *writers_.Borrow());
}

void PartCollector::Collect(const route::RoutedRows& rows, std::vector<BuiltPart> parts,
                            bool last_of_shard, PartWriter& writer) {
  CountCollapsed(rows.rows, parts);
  Partitions& held = held_[rows.shard];
  for (BuiltPart& part : parts) held[part.partition_id].push_back(std::move(part));
  Release(held, last_of_shard || !writer.CanMerge(), writer);
}

void PartCollector::CountCollapsed(uint64_t rows_before, const std::vector<BuiltPart>& parts) {
  // In any other table, a missing row must show as a mismatch.
  if (collapses_)
    counts_.collapsed += rows_before - std::min(rows_before, Total(parts, &BuiltPart::rows));
}

// A merge holds a decoded granule of each of its parts, however well they are compressed.
size_t PartCollector::Mergeable(const std::vector<BuiltPart>& parts) const {
  constexpr uint64_t kGranuleRows = 8192;
  constexpr uint64_t kColumnReaderBytes = 4 * kKiB;
  uint64_t bytes = 0;
  size_t count = 0;
  for (const BuiltPart& part : parts) {
    bytes += 2 * std::min(part.rows, kGranuleRows) * row_bytes_ +
             layout_.local.columns.size() * kColumnReaderBytes;
    if (part.sent || part.bytes >= kLargePartBytes || bytes > budget_.buffer_bytes) break;
    ++count;
  }
  return count;
}

void PartCollector::Release(Partitions& held, bool everything, PartWriter& writer) {
  // Each pass takes from each partition the parts that can be merged, or else its first part.
  while (true) {
    std::vector<BuiltPart> ready;
    std::vector<BuiltPart> to_merge;
    for (auto& [partition, parts] : held) {
      const size_t small = Mergeable(parts);
      const bool due = everything || small < parts.size() || small >= kMostPartsInMerge ||
                       Total(parts, &BuiltPart::bytes) >= kMergedPartBytes;
      if (parts.empty() || !due) continue;
      if (small > 1 && writer.CanMerge()) {
        MoveParts(parts, small, to_merge);
      } else {
        MoveParts(parts, 1, ready);
      }
    }
    if (ready.empty() && to_merge.empty()) return;
    if (!to_merge.empty()) {
      std::vector<BuiltPart> merged = writer.Merge(to_merge);
      CountCollapsed(Total(to_merge, &BuiltPart::rows), merged);
      MoveParts(merged, merged.size(), ready);
    }
    for (const BuiltPart& part : ready) {
      if (!part.sent) FitToShard(part, layout_);
    }
    counts_.staged += Total(ready, &BuiltPart::rows);
    if (!ready.empty()) sink_(std::move(ready));
  }
}

}  // namespace partload::write
