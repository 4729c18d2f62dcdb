// Runs a SELECT on the engine and turns its result into checked blocks for a table.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/engine.h"
#include "format/target.h"
#include "format/typed/projection.h"
#include "model/recipe.h"
#include "types/block.h"

namespace partload::format {

struct BadResultRow {
  uint64_t index;         // In the result, from 0.
  std::string reason;     // "column qty: 300 does not fit UInt8"
  std::string hint;       // May be empty.
  std::string_view json;  // The row as one JSON object, without a line end; see `whole_rows`.
};

struct Selection {
  std::string sql;  // One SELECT, without FORMAT.
  // Its columns, from Describe(). They are matched with the table's by name, after
  // target.options.columns has renamed them, if that is not empty.
  std::vector<types::Field> columns;
  // See ConversionRules.
  bool raw_dates = false;
  bool integer_ticks = false;
  // See ProjectionOptions.
  std::vector<std::pair<std::string, std::string>> extras;
  size_t carried = 0;
  bool dictionaries = false;
  uint64_t row_limit = 0;  // 0 means all.
  bool in_order = false;   // Keeps to one thread, for a SELECT whose order is not an ORDER BY.
  Settings settings;       // Of this run alone. The values are SQL.

  // Told of each bad row, in order. The row is left out unless it throws. Empty means that the
  // first throws kBadInput: "row 7: <reason>".
  std::function<void(const BadResultRow&)> bad_row;
  bool whole_rows = false;  // Whether BadResultRow::json is wanted.
  // Sees each block's size first, and again as parsing its strings adds to it. It may throw to stop
  // the run, and may be empty.
  std::function<void(uint64_t rows, uint64_t bytes)> admit;
  std::function<void(uint64_t rows)> progress;  // After each block; may be empty.
};

// Keeps its connections between runs. For one thread at a time.
class CheckedSelect {
 public:
  // `engine` outlives it.
  CheckedSelect(const engine::Engine& engine, Target target, int threads);

  // The connection that runs the selections, for settings and temporary tables.
  engine::Connection& connection() { return connection_; }

  // `source` is a table, a table function, or a SELECT in brackets.
  std::vector<types::Field> Describe(const std::string& source);

  // Gives the good rows to `sink`, in the SELECT's order, in bounded memory. Returns how many rows
  // the SELECT gave, bad ones included. Throws kCheck if the columns don't suit the table, and
  // the engine's own errors as they are.
  uint64_t Run(const Selection& selection, types::BlockSink& sink);

  // What Run() would have the engine give. Throws as Run() does for unsuitable columns.
  Projection ProjectionOf(const Selection& selection) const;
  // Run(), with the projection's blocks from `next`, which gives none at the end. They have no row
  // that the engine would find bad, and so the projection must not be `checked`.
  void RunOn(const Selection& selection, const Projection& projection,
             const std::function<std::string_view()>& next, types::BlockSink& sink);

 private:
  class BlockChecker;

  engine::Connection& Spare();

  const engine::Engine& engine_;
  Target target_;
  engine::Connection connection_;
  std::optional<engine::Connection> spare_;  // The first is busy while it streams.
};

// "`a` Int8, `b` String", as a table function takes it.
std::string StructureOf(const std::vector<types::Field>& fields);

// A path to an open file that the engine cannot take for a pattern.
std::string PathOfDescriptor(int fd);

}  // namespace partload::format
