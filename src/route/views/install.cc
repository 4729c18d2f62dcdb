#include "route/views/install.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/sql_lexer.h"
#include "base/text.h"
#include "model/copies.h"
#include "route/scratch_database.h"
#include "route/state_versions.h"

namespace partload::route {
namespace {

// Its id names something only once all its rows are there.
void InstallCopy(ScratchDatabase& scratch, const Copy& copy) {
  const std::string name = fmt::format("{}.{}", kCopiesDatabase, copy.id);
  const std::string rows = name + "_rows";
  scratch.Define(fmt::format("CREATE OR REPLACE TABLE {} ({}) ENGINE = {}", rows,
                             PinStateVersions(copy.columns), copy.engine));
  if (copy.bytes > 0) {
    std::vector<std::string> columns;
    for (const std::string& column : SplitSqlList(copy.columns))
      columns.push_back(TokenizeSql(column).at(0).Value());
    engine::InsertStream stream(scratch.connection(),
                                fmt::format("INSERT INTO {} ({})", rows, NameList(columns)),
                                "RowBinary");
    stream.Append(UnpackRows(copy));
    stream.Finish();
  }
  if (copy.dictionary.empty()) {
    scratch.Define(fmt::format("RENAME TABLE {} TO {}", rows, name));
    return;
  }
  scratch.Define(
      fmt::format("CREATE DICTIONARY {} {} SOURCE(CLICKHOUSE(DB '{}' TABLE '{}_rows')) LIFETIME(0)",
                  name, copy.dictionary, kCopiesDatabase, copy.id));
  scratch.Define("SYSTEM RELOAD DICTIONARY " + name);
  scratch.Define("TRUNCATE TABLE " + rows);
}

}  // namespace

uint64_t InstallLookups(const engine::Engine& engine, const Recipe& recipe) {
  const Lookups& lookups = recipe.lookups;
  if (lookups.empty()) return 0;
  ScratchDatabase scratch(engine, recipe);
  scratch.Define(fmt::format("CREATE DATABASE IF NOT EXISTS {} ENGINE = Atomic", kCopiesDatabase));
  // A dictionary comes before the table that it has read.
  const std::vector<std::string> present = scratch.Lines(fmt::format(
      "SELECT name FROM system.tables WHERE database = '{}' ORDER BY name", kCopiesDatabase));
  for (const std::string& name : present) {
    const auto is_its = [&](const Copy& copy) { return name.starts_with(copy.id); };
    if (std::ranges::any_of(lookups.copies, is_its)) continue;
    const bool is_dictionary = std::ranges::count(present, name + "_rows") > 0;
    scratch.Define(fmt::format("DROP {} {}.{} SYNC", is_dictionary ? "DICTIONARY" : "TABLE",
                               kCopiesDatabase, name));
  }
  for (const Copy& copy : lookups.copies) {
    if (std::ranges::count(present, copy.id) == 0) InstallCopy(scratch, copy);
  }
  for (const std::string& function : lookups.functions) {
    constexpr std::string_view kCreate = "CREATE ";
    scratch.Define("CREATE OR REPLACE " +
                   WithCopies(function.substr(kCreate.size()), "default", lookups));
  }
  const std::vector<std::string> bytes = scratch.Lines(
      fmt::format("SELECT ifNull(sum(total_bytes), 0) FROM system.tables WHERE database = '{}'",
                  kCopiesDatabase));
  return ParseUnsigned(bytes.at(0)).value_or(0);
}

}  // namespace partload::route
