#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "build/builder.h"
#include "build/part_writer.h"

namespace partload::build {

// Has routed rows written as parts, counts them, and hands them over. In a batch of several rounds
// it holds small parts back on disk, and merges them once they add up.
class PartCollector : public RoutedSink {
 public:
  PartCollector(const Layout& layout, bool collapses, std::unique_ptr<PartWriter> writer,
                PartSink sink);

  void Take(const RoutedRows& rows) override;
  void EndRound(bool last) override;
  RowCounts Counts() const override { return counts_; }

 private:
  using Partitions = std::map<std::string, std::vector<BuiltPart>>;

  void CountCollapsed(uint64_t rows_before, const std::vector<BuiltPart>& parts);
  // Hands over those of a shard's parts that are due.
  void Release(Partitions& held, bool everything);

  const Layout& layout_;
  const bool collapses_;
  const std::unique_ptr<PartWriter> writer_;
  const PartSink sink_;
  std::map<int, Partitions> held_;  // By shard.
  RowCounts counts_;
};

}  // namespace partload::build
