#include "route/spill/spill.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/units.h"
#include "route/rows/gatherer.h"
#include "route/spill/merge.h"

namespace partload::route {
namespace {

// A merge holds an extent of every run, so they are small; but each has a head for each stream.
constexpr uint64_t kLeastExtentBytes = 128 * kKiB;
constexpr uint64_t kExtentBytesOfStream = 2 * kKiB;
constexpr uint64_t kReadBytes = kMiB;
// A copy that fails is repeated whole.
constexpr uint64_t kLargestPartBytes = 32 * kGiB;

}  // namespace

Spill::Spill(const Table& table, const Budget& budget, std::string folder, uint64_t most_bytes,
             SpillListener listener)
    : table_(table),
      budget_(budget),
      folder_(std::move(folder)),
      most_bytes_(most_bytes),
      listener_(std::move(listener)) {}

bool Spill::HasRoomFor(uint64_t round_bytes, size_t spills) const {
  return bytes_ + round_bytes < most_bytes_ && index_bytes_ < budget_.buffer_bytes / 2 &&
         FreeBytes(folder_) > spills * (bytes_ + 2 * round_bytes);
}

Run Spill::Write(const RoutedRows& rows, SpillFile& out) const {
  Run run{.file = &out.file, .rows = rows.rows, .block_bytes = rows.bytes()};
  const auto append = [&](std::string_view bytes, uint64_t count) {
    out.file.Write(bytes);
    out.size += bytes.size();
    run.extents.back().bytes += bytes.size();
    run.extents.back().rows += count;
  };
  if (!layout_) {
    run.extents.push_back({.offset = out.size});
    rows.produce(append);
    return run;
  }
  const uint64_t extent_bytes =
      std::max(kLeastExtentBytes, kExtentBytesOfStream * layout_->streams.size());
  rows.produce_sorted([&](Gatherer& gatherer, std::span<const uint32_t> sorted) {
    while (!sorted.empty()) {
      const size_t count = gatherer.store().RowsWithin(sorted, extent_bytes);
      run.extents.push_back({.offset = out.size, .first_key = gatherer.ComparableKey(sorted[0])});
      gatherer.WriteBlock(sorted.first(count), append);
      sorted = sorted.subspan(count);
    }
  });
  return run;
}

void Spill::Add(const Round& round) {
  if (round.empty()) return;
  if (empty()) {
    fields_.assign(round[0].fields.begin(), round[0].fields.end());
    layout_ = round[0].produce_sorted ? RowLayout::For(fields_, table_) : std::nullopt;
    files_.emplace([this](size_t) {
      return std::make_unique<SpillFile>(SpillFile{MakeScratchFile(folder_)});
    });
  }
  PARTLOAD_CHECK(std::ranges::equal(round[0].fields, fields_));
  std::vector<Run> runs(round.size());
  const auto write = [&](size_t i) {
    runs[i] = Write(round[i], *files_->Borrow());
    listener_(round[i].rows, 0);
  };
  InParallel(round.size(), write, round[0].select.empty() ? budget_.threads : 1);
  for (size_t i = 0; i < round.size(); ++i) {
    index_bytes_ += sizeof(Run);
    for (const Extent& extent : runs[i].extents) {
      bytes_ += extent.bytes;
      index_bytes_ += sizeof(Extent) + extent.first_key.size();
    }
    buckets_[{round[i].shard, round[i].bucket}].push_back(std::move(runs[i]));
  }
}

size_t Spill::RunsOfPart(std::span<const Run> runs) const {
  uint64_t bytes = 0;
  uint64_t merge_bytes = 0;
  size_t count = 0;
  for (const Run& run : runs) {
    bytes += run.block_bytes;
    if (layout_) merge_bytes += MergeBytesOf(run, *layout_);
    if (bytes > kLargestPartBytes || merge_bytes > std::min(budget_.merge_bytes, kGiB) / 2) break;
    ++count;
  }
  return std::max<size_t>(count, 1);
}

RoutedRows Spill::Routed(int shard, uint64_t bucket, std::span<const Run> runs) const {
  RoutedRows routed{.shard = shard,
                    .bucket = bucket,
                    .fields = fields_,
                    .join_bytes = budget_.spilled_block_bytes};
  uint64_t bytes = 0;
  for (const Run& run : runs) {
    routed.rows += run.rows;
    bytes += run.block_bytes;
  }
  routed.row_bytes = bytes / routed.rows;
  routed.produce = [this, runs](const ByteSink& consume) {
    std::string buffer;
    for (const Run& run : runs) {
      const uint64_t end = run.extents.back().offset + run.extents.back().bytes;
      for (uint64_t at = run.extents.front().offset; at < end; at += kReadBytes) {
        const uint64_t size = std::min(kReadBytes, end - at);
        consume(run.Read(at, size, buffer), at + size == end ? run.rows : 0);
      }
      listener_(0, run.rows);
    }
  };
  if (!layout_) return routed;
  routed.produce_sorted = [this, runs](const SortedSink& consume) {
    MergeRuns(runs, *layout_, budget_.merge_bytes,
              [&](Gatherer& gatherer, std::span<const uint32_t> rows) {
                consume(gatherer, rows);
                listener_(0, rows.size());
              });
  };
  return routed;
}

void Spill::Drain(const RoundSink& take) {
  Round round;
  for (const auto& [key, runs] : buckets_) {
    for (std::span<const Run> rest = runs; !rest.empty();) {
      const size_t count = RunsOfPart(rest);
      round.push_back(Routed(key.first, key.second, rest.first(count)));
      rest = rest.subspan(count);
    }
  }
  take(round);
  buckets_.clear();
  files_.reset();
  bytes_ = index_bytes_ = 0;
}

}  // namespace partload::route
