// Fills in the DEFAULT expressions that blocks' masks ask for, so that those blocks can still take
// the direct route. The engine sees only the columns that the expressions need.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "route/row_path.h"
#include "route/rows/row_layout.h"
#include "route/scratch_database.h"
#include "types/block.h"
#include "types/block_cutter.h"

namespace partload::route {

class DefaultFiller {
 public:
  using Sink = std::function<void(const types::Block&)>;

  // For blocks with these fields. Null if they have no mask, or if only the EngineRouter can fill
  // them in. It holds about `most_bytes` of blocks. The references outlive it.
  static std::unique_ptr<DefaultFiller> For(const std::vector<types::Field>& fields,
                                            const RowPath& row_path, const engine::Engine& engine,
                                            uint64_t most_bytes, Sink sink);

  const std::vector<types::Field>& fields() const { return layout_.input; }

  // The sink gets the same rows in the same order, with all masks 0: at once, or by Flush().
  void Add(const types::Block& block);
  void Flush();

 private:
  DefaultFiller(RowLayout layout, Names read, const RowPath& row_path, const engine::Engine& engine,
                uint64_t most_bytes, Sink sink);

  void CreateTable();
  void Insert(const std::vector<types::CutBlock>& blocks);
  // The masked columns of all held rows, as Native blocks. Adds their names and types to `table`.
  std::string TakeFilled(Table& table);
  // `filled` has the block's masked columns.
  void Pass(const types::CutBlock& block, const types::CutBlock& filled);

  const RowLayout layout_;
  const types::BlockCutter cutter_;
  const Names read_;  // The masked columns, and all that their defaults read.
  const RowPath& row_path_;
  const engine::Engine& engine_;
  const uint64_t most_bytes_;
  const Sink sink_;
  std::vector<bool> masked_;  // For each field.

  std::optional<ScratchDatabase> scratch_;  // Made when a mask is first set.
  std::string held_;
  uint64_t flush_bytes_ = 0;
  std::string passed_;
};

}  // namespace partload::route
