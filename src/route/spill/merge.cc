// Rows are not compared one by one. The extents are taken in the order of their first rows, a
// window at a time, and each window is sorted whole. No row that is still on disk comes before the
// first row of the window's last extent, so all rows before that one are final. Of each run, at
// most one extent then has rows left, and it is read again for the next window.
#include "route/spill/merge.h"

#include <algorithm>
#include <numeric>

#include "base/units.h"
#include "route/rows/gatherer.h"

namespace partload::route {
namespace {

// A small window stays in the processor's cache, and a large one reads few extents twice.
constexpr uint64_t kLeastWindowBytes = 4 * kMiB;
constexpr uint64_t kExtentsOfRunInWindow = 12;

uint64_t WeightOf(const Extent& extent, const RowLayout& layout) {
  return extent.bytes + extent.rows * (layout.width + Gatherer::SortBytesOfRow(layout));
}

class Merger {
 public:
  Merger(std::span<const Run> runs, const RowLayout& layout, uint64_t most_bytes)
      : runs_(runs), layout_(layout), cursors_(runs.size()) {
    for (size_t run = 0; run < runs.size(); ++run) {
      for (const Extent& extent : runs[run].extents) order_.push_back({&extent, run});
      carried_bytes_ += MergeBytesOf(runs[run], layout);
    }
    std::ranges::stable_sort(order_, [](const Entry& a, const Entry& b) {
      return a.extent->first_key < b.extent->first_key;
    });
    window_bytes_ = std::min(std::max(kLeastWindowBytes, carried_bytes_ * kExtentsOfRunInWindow),
                             std::min(most_bytes, kGiB) / 2);
  }

  void Merge(const SortedSink& sink) {
    RowStore store(layout_, window_bytes_ + 2 * carried_bytes_, 0);
    Gatherer gatherer(store);
    for (size_t next = 0; next < order_.size();) {
      for (uint64_t bytes = 0; next < order_.size() && bytes < window_bytes_; ++next) {
        bytes += WeightOf(*order_[next].extent, layout_);
        ++cursors_[order_[next].run].end;
      }
      const size_t last_run = order_[next - 1].run;
      Load(store);
      gatherer.Sort(rows_);
      std::span<const uint32_t> final_rows = rows_;
      if (next < order_.size()) {
        const uint32_t bound = cursors_[last_run].end_row - order_[next - 1].extent->rows;
        final_rows = final_rows.first(std::ranges::find(rows_, bound) - rows_.begin());
        Advance(std::span(rows_).subspan(final_rows.size()));
      }
      if (!final_rows.empty()) sink(gatherer, final_rows);
    }
  }

 private:
  struct Entry {
    const Extent* extent;
    size_t run;
  };

  // A run's share of the window.
  struct Cursor {
    size_t begin = 0;  // Its extents.
    size_t end = 0;
    uint64_t given = 0;    // Rows of the first extent that are final already.
    uint32_t end_row = 0;  // In the store.
  };

  // Runs go into the store in their order, which the sorting keeps among equal rows.
  void Load(RowStore& store) {
    store.Clear();
    rows_.clear();
    std::vector<std::string_view> columns;
    for (size_t run = 0; run < runs_.size(); ++run) {
      Cursor& cursor = cursors_[run];
      const uint64_t first_row = store.rows() + cursor.given;
      for (size_t index = cursor.begin; index < cursor.end; ++index) {
        const Extent& extent = runs_[run].extents[index];
        NativeCursor in(runs_[run].Read(extent.offset, extent.bytes, buffer_));
        PARTLOAD_CHECK(store.Add(in, columns) == extent.rows);
      }
      cursor.end_row = store.rows();
      const size_t before = rows_.size();
      rows_.resize(before + store.rows() - first_row);
      std::iota(rows_.begin() + before, rows_.end(), first_row);
    }
    store.RankDictionaries();
  }

  // Moves each cursor on to its rows among `left`.
  void Advance(std::span<const uint32_t> left) {
    std::vector<uint64_t> counts(runs_.size());
    for (const uint32_t row : left) {
      ++counts[std::ranges::upper_bound(cursors_, row, {}, &Cursor::end_row) - cursors_.begin()];
    }
    for (size_t run = 0; run < runs_.size(); ++run) {
      Cursor& cursor = cursors_[run];
      cursor.begin = cursor.end;
      cursor.given = 0;
      if (counts[run] == 0) continue;
      const uint64_t rows = runs_[run].extents[--cursor.begin].rows;
      PARTLOAD_CHECK(counts[run] <= rows);
      cursor.given = rows - counts[run];
    }
  }

  const std::span<const Run> runs_;
  const RowLayout& layout_;
  std::vector<Entry> order_;
  std::vector<Cursor> cursors_;  // For each run.
  uint64_t carried_bytes_ = 0;   // The most that one window can leave to the next.
  uint64_t window_bytes_ = 0;    // Of the extents that are new in a window.
  std::vector<uint32_t> rows_;   // Those of the window that are not final yet.
  std::string buffer_;
};

}  // namespace

uint64_t MergeBytesOf(const Run& run, const RowLayout& layout) {
  uint64_t most = 0;
  for (const Extent& extent : run.extents) most = std::max(most, WeightOf(extent, layout));
  return most;
}

void MergeRuns(std::span<const Run> runs, const RowLayout& layout, uint64_t most_bytes,
               const SortedSink& sink) {
  Merger(runs, layout, most_bytes).Merge(sink);
}

}  // namespace partload::route
