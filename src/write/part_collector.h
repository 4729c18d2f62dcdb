#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/pool.h"
#include "write/part_writer.h"

namespace partload::write {

// Has routed rows written as parts, counts them, and hands them over in order. In a batch of
// several rounds it holds small parts back on disk, and merges them once they add up.
class PartCollector : public route::RoutedSink {
 public:
  // Makes one writer at once, and up to the budget's number if there are rows enough for them.
  PartCollector(const Layout& layout, bool collapses, Pool<PartWriter>::Maker make_writer,
                const route::Budget& budget, PartSink sink);

  void TakeRound(const route::Round& round, bool last) override;
  bool WouldSplit(const route::Round& round) override;
  RowCounts Counts() const override { return counts_; }

 private:
  using Partitions = std::map<std::string, std::vector<BuiltPart>>;

  // How many may work at once.
  uint64_t WritersFor(const route::Round& pieces);
  void WritePieces(const route::Round& pieces, bool last);
  void Collect(const route::RoutedRows& rows, std::vector<BuiltPart> parts, bool last_of_shard,
               PartWriter& writer);
  void CountCollapsed(uint64_t rows_before, const std::vector<BuiltPart>& parts);
  // How many of the first parts are small, and can be merged within the budget.
  size_t Mergeable(const std::vector<BuiltPart>& parts) const;
  // Hands over those of a shard's parts that are due.
  void Release(Partitions& held, bool everything, PartWriter& writer);

  const Layout& layout_;
  const bool collapses_;
  Pool<PartWriter> writers_;
  const route::Budget budget_;
  const PartSink sink_;
  std::map<int, Partitions> held_;  // By shard.
  RowCounts counts_;
  uint64_t row_bytes_ = 0;  // The most that any RoutedRows has had.
};

}  // namespace partload::write
