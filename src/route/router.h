#pragma once

#include <span>
#include <string>

#include "route/budget.h"
#include "route/routed.h"
#include "route/row_path.h"
#include "route/rows/mapping.h"
#include "route/scratch_database.h"
#include "types/block.h"

namespace partload::route {

struct RouterContext {
  const RowPath& row_path;
  ScratchDatabase& scratch;
  Budget budget;
  std::string slot;          // SQL for a row's slot, over the target's columns.
  uint64_t most_partitions;  // In one RoutedRows.
  // If not null, a router that keeps rows outside the engine takes this memory for them, and leaves
  // its own here when it ends.
  Mapping* spare = nullptr;
};

// Takes a round for a table that has the router's columns, and perhaps another sorting key.
struct RoundTaker {
  const Table& table;
  RoundSink take;
};

// Holds rows in memory, and gives them out by shard.
class Router {
 public:
  virtual ~Router() = default;
  // Returns false, and takes nothing, if it must be drained first; or, when it is empty, if it
  // cannot take such a block.
  virtual bool Add(const types::Block& block) = 0;
  // How much of its memory the rows that it holds take, from 0 to about 1.
  virtual double Fullness() const = 0;
  // Gives every row that it holds to each taker in turn, in one call. Unless `by_bucket`, one
  // RoutedRows may hold several buckets.
  virtual void Drain(bool by_bucket, std::span<const RoundTaker> takers) = 0;
  // Gives up the memory that it has kept, since Drain(), for the next rows.
  virtual void FreeMemory() {}
};

}  // namespace partload::route
