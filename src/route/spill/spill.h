// Keeps a batch's buckets on the temp disk, so that each becomes one part however large it is.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/pool.h"
#include "route/budget.h"
#include "route/routed.h"
#include "route/rows/row_layout.h"
#include "route/spill/run.h"

namespace partload::route {

// Its files have no names and no stored format: they end with the process, and a batch that is
// staged again starts afresh.
class Spill {
 public:
  // It puts at most `most_bytes` into `folder`. The table outlives it.
  Spill(const Table& table, const Budget& budget, std::string folder, uint64_t most_bytes,
        SpillListener listener);

  bool empty() const { return buckets_.empty(); }
  // Whether one more round of this size is within the limit, and leaves room on the disk for the
  // parts that all of it will become. That many `spills` get the same rows, and share the disk.
  bool HasRoomFor(uint64_t round_bytes, size_t spills = 1) const;

  // All rounds between two calls of Drain() come by bucket, and from one router.
  void Add(const Round& round);
  // Gives all its rows as one round, and frees the disk.
  void Drain(const RoundSink& take);

 private:
  struct SpillFile {
    File file;
    uint64_t size = 0;
  };

  Run Write(const RoutedRows& rows, SpillFile& out) const;
  // How many of the first runs make one part.
  size_t RunsOfPart(std::span<const Run> runs) const;
  RoutedRows Routed(int shard, uint64_t bucket, std::span<const Run> runs) const;

  const Table& table_;
  const Budget budget_;
  const std::string folder_;
  const uint64_t most_bytes_;
  const SpillListener listener_;

  std::vector<types::Field> fields_;
  std::optional<RowLayout> layout_;  // If the runs are sorted.
  std::optional<Pool<SpillFile>> files_;
  std::map<std::pair<int, uint64_t>, std::vector<Run>> buckets_;  // By shard and bucket.
  uint64_t bytes_ = 0;
  uint64_t index_bytes_ = 0;  // What `buckets_` takes.
};

}  // namespace partload::route
