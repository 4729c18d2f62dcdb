// A builder's own database in the engine, and a connection that behaves as the server would.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "engine/engine.h"
#include "model/recipe.h"
#include "route/expression.h"

namespace partload::route {

// The query settings to build with, in the order to apply them, and only those in `known`: the
// defaults of the server's release, the user's settings there, and what building itself needs.
std::vector<std::pair<std::string, std::string>> QuerySettings(const Layout& layout,
                                                               const Names& known);

// ", session_timezone = '...'" if the user has one, for the statements that evaluate defaults. The
// tables are made without it, as a server makes its own when it starts.
std::string SessionZoneSetting(const Layout& layout);

// What a statement fails with, as the user should see it. `table` is what the builder's tables
// stand for.
Error DefinitionError(const Error& error, const Table& table);
Error RowError(const Error& error, const Table& table);

class ScratchDatabase {
 public:
  ScratchDatabase(const engine::Engine& engine, const Recipe& recipe);
  ScratchDatabase(const ScratchDatabase&) = delete;
  ScratchDatabase& operator=(const ScratchDatabase&) = delete;
  // Drops the database. No InsertStream may be open.
  ~ScratchDatabase();

  engine::Connection& connection() { return connection_; }
  // The full name of one of the database's tables.
  std::string Name(std::string_view table) const;
  // Runs a statement made from the user's table. Throws kCheck if the engine refuses it.
  std::string Define(const std::string& sql);
  // The lines of a result.
  std::vector<std::string> Lines(const std::string& sql);
  const std::string& database() const { return database_; }

 private:
  const Recipe& recipe_;
  engine::Connection connection_;
  std::string database_;
};

}  // namespace partload::route
