// Between routing and whatever stores the routed rows.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/manifest.h"
#include "types/block.h"

namespace partload::route {

// Takes a piece of a Native stream. A piece that ends a block has the number of rows since the last
// such piece; any other has 0.
using ByteSink = std::function<void(std::string_view bytes, uint64_t rows)>;

class Gatherer;

// Takes some of a store's rows, which the gatherer can turn into columns during the call.
using SortedSink = std::function<void(Gatherer& gatherer, std::span<const uint32_t> rows)>;

// Rows for one shard's local table. Those that share a partition and a sorting key are in input
// order, within one call and from one call to the next.
struct RoutedRows {
  int shard = 1;
  // With the shard, names the bucket: a partition's rows always have the same number. Rarely, two
  // partitions share one.
  uint64_t bucket = 0;
  uint64_t rows = 0;
  uint64_t row_bytes = 0;                // About what one of them takes in a block.
  std::span<const types::Field> fields;  // The local table's other columns take their defaults.
  // Gives the rows as Native blocks. Unless there is a `select`, those of several RoutedRows may
  // run at once.
  std::function<void(const ByteSink&)> produce;
  // If set, the blocks are small, and worth joining up to this size. Otherwise each is worth a
  // part.
  uint64_t join_bytes = 0;
  // If set, gives the same rows in the order of the table's sorting key.
  std::function<void(const SortedSink&)> produce_sorted;
  // If set, a query that gives the same rows.
  std::string select;

  uint64_t bytes() const { return rows * row_bytes; }
  std::string ColumnList() const;  // `a`, `b`
};

// All the rows that were held at one time, in order. They are valid until the call returns.
using Round = std::vector<RoutedRows>;
using RoundSink = std::function<void(const Round&)>;

class RoutedSink {
 public:
  virtual ~RoutedSink() = default;
  // `last` tells whether the batch is over.
  virtual void TakeRound(const Round& round, bool last) = 0;
  // Whether it would make several parts of a bucket, and fewer if the round came from a spill.
  virtual bool WouldSplit(const Round& /*round*/) { return false; }
  // `staged` and `collapsed`, so far.
  virtual RowCounts Counts() const = 0;
};

}  // namespace partload::route
