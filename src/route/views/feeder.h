// Runs the materialized views of one table in the engine, over the blocks that an INSERT would show
// them: after the defaults, before the table's engine folds rows, and on each shard's rows apart.
//
//   input → target ─┬→ seen_0 → the Distributed table's views → a file for each
//                   └→ local ─→ seen_N, for each shard N → its views → a file for each
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/plan.h"
#include "route/entrance.h"
#include "route/row_path.h"
#include "route/views/feed.h"
#include "types/block.h"
#include "types/block_cutter.h"

namespace partload::route {

struct FeederOptions {
  std::vector<int> views;  // Those to run, by their places in the recipe.
  // Whether to keep the table's own rows too, with the shards and the defaults that the views saw.
  bool keep_rows = false;
  uint64_t block_bytes = 0;  // The views see about this much input at a time.
};

// Whether a second evaluation would give each row the same shard and the same defaults.
bool RoutesRepeatably(const Layout& layout);

class Feeder {
 public:
  // `table` is a BuildPlan() of `plan`, whose lookups are installed. It may lack columns that
  // nothing reads. Both outlive the feeder and its feeds. Throws kCheck, with the view's name, if
  // the engine cannot run one.
  Feeder(const engine::Engine& engine, const Plan& plan, const Plan& table, FeederOptions options);

  // These throw kBadInput, with the row, if a view or the table refuses one.
  void Append(const types::Block& block);
  // Rows before and after this are never in one block.
  void Flush();
  // The feeds of other tables, and with `keep_rows` those of its own.
  std::vector<Feed> Finish();

 private:
  void Connect(const std::string& view, const std::string& to, const std::string& select);
  void AddViews(int shard);
  void AddView(int index, int shard, const Table& source, const std::string& seen);
  std::string AddFeed(const std::string& table, int shard, const std::string& name,
                      const std::vector<ColumnDef>& columns);
  void OpenEntrance(const std::vector<types::Field>& fields);
  std::string_view WantedColumns();
  std::string Insert(const std::string& table) const;
  std::string FailingRow();
  Error Explained(const Error& error);

  const Plan& plan_;
  const FeederOptions options_;
  const RowPath row_path_;
  const std::shared_ptr<ScratchDatabase> scratch_;
  std::string slot_;
  std::vector<types::Field> sent_;
  bool has_views_before_sharding_ = false;
  std::vector<Feed> feeds_;

  std::string held_;                  // Blocks that the views have yet to see.
  std::vector<types::Field> fields_;  // Theirs.
  std::optional<Entrance> entrance_;
  std::optional<types::BlockCutter> cutter_;  // If the entrance takes only some of the fields.
  std::string wanted_;
};

}  // namespace partload::route
