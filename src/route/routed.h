// Between routing and whatever stores the routed rows.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "model/manifest.h"
#include "types/block.h"

namespace partload::route {

// Takes a piece of a Native stream. A piece that ends a block has the number of rows since the last
// such piece; any other has 0.
using ByteSink = std::function<void(std::string_view bytes, uint64_t rows)>;

// Rows for one shard's local table. Those that share a partition and a sorting key are in input
// order, within one call and from one call to the next.
struct RoutedRows {
  int shard = 1;
  uint64_t rows = 0;
  uint64_t row_bytes = 0;            // About what one of them takes in a block.
  std::vector<types::Field> fields;  // The local table's other columns take their defaults.
  // Gives the rows as Native blocks. Call it at most once. Unless there is a `select`, those of
  // several RoutedRows may run at once.
  std::function<void(const ByteSink&)> produce;
  // If set, a query that gives the same rows, in small blocks. Otherwise each block is worth a
  // part.
  std::string select;

  std::string ColumnList() const;  // `a`, `b`
};

class RoutedSink {
 public:
  virtual ~RoutedSink() = default;
  // Takes all the rows that were held, in order. `last` tells whether the batch is over.
  virtual void TakeRound(const std::vector<RoutedRows>& round, bool last) = 0;
  // `staged` and `collapsed`, so far.
  virtual RowCounts Counts() const = 0;
};

}  // namespace partload::route
