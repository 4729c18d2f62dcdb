#include "route/scratch_database.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include "base/quote.h"
#include "base/text.h"
#include "model/definition.h"
#include "model/release.h"

namespace partload::route {
namespace {

constexpr std::string_view kDatabasePrefix = "partload_build_";

// Settings that limit, log or schedule the user's queries, or change what a SELECT or a CREATE
// means. Any other may change what a function returns, so it carries over.
constexpr std::string_view kIgnoredPrefixes[] = {"additional_",
                                                 "allow_ddl",
                                                 "async_",
                                                 "compatibility_",
                                                 "create_",
                                                 "data_type_default",
                                                 "database_",
                                                 "default_",
                                                 "dialect",
                                                 "distributed_",
                                                 "empty_result",
                                                 "extremes",
                                                 "final",
                                                 "force_",
                                                 "ignore_",
                                                 "implicit_",
                                                 "input_format_",
                                                 "insert_keeper",
                                                 "insert_quorum",
                                                 "insert_deduplic",
                                                 "limit",
                                                 "log_",
                                                 "max_",
                                                 "memory_",
                                                 "min_",
                                                 "offset",
                                                 "os_",
                                                 "output_format_",
                                                 "parts_to_",
                                                 "priority",
                                                 "profile",
                                                 "query_",
                                                 "readonly",
                                                 "send_",
                                                 "session_timezone",
                                                 "use_query_cache",
                                                 "workload"};
constexpr std::string_view kIgnoredPieces[] = {"overflow_mode", "parallel_replicas", "timeout"};

bool CarriesOver(std::string_view name) {
  return std::ranges::none_of(kIgnoredPrefixes,
                              [&](std::string_view prefix) { return name.starts_with(prefix); }) &&
         std::ranges::none_of(kIgnoredPieces,
                              [&](std::string_view piece) { return Contains(name, piece); });
}

const Settings& BuildSettings() {
  static const Settings settings = {
      // One thread keeps the input's order.
      {"max_threads", "1"},
      {"max_insert_threads", "1"},
      {"parallel_view_processing", "0"},
      {"async_insert", "0"},
      {"deduplicate_insert", "disable"},
      {"insert_deduplicate", "0"},
      {"enable_analyzer", "1"},
      {"enable_positional_arguments", "1"},
      {"prefer_column_name_to_alias", "0"},
      // SHOW CREATE has flattened whatever was to be.
      {"flatten_nested", "0"},
      {"insert_allow_materialized_columns", "1"},
      {"insert_null_as_default", "0"},
      {"input_format_native_allow_types_conversion", "1"},
      {"materialize_statistics_on_insert", "0"},
      {"materialized_views_ignore_errors", "0"},
      {"max_partitions_per_insert_block", "0"},
      {"max_query_size", "100000000"},
      {"max_ast_elements", "100000000"},
      {"max_expanded_ast_elements", "100000000"},
      {"min_insert_block_size_rows", "0"},
      {"min_insert_block_size_bytes", "0"},
      // Compiling an expression takes longer than it saves.
      {"compile_expressions", "0"},
      {"compile_aggregate_expressions", "0"},
      {"compile_sort_description", "0"},
  };
  return settings;
}

// Whether the failure lies with the machine or the engine, whatever the statement was.
bool IsOurFailure(const Error& error) {
  constexpr int kCodes[] = {0, 49, 74, 75, 76, 107, 173, 241, 243, 439, 1000, 1001, 1002};
  return error.kind() != ErrorKind::kOther || std::ranges::count(kCodes, error.server_code()) > 0;
}

// The engine's message without its wrapping, and with the user's table in place of ours.
std::string Reworded(const Error& error, const Table& table) {
  std::string text = error.message();
  constexpr std::string_view kStart = "DB::Exception: ";
  if (const size_t at = text.rfind(kStart); at != std::string::npos) {
    text.erase(0, at + kStart.size());
  }
  for (const char* tail : {": while pushing to view", ": while executing", ": While executing",
                           " In scope SELECT", ", Stack trace"}) {
    text.erase(std::min(text.find(tail), text.size()));
  }
  const std::string name = table.database + "." + table.name;
  for (size_t at = 0; (at = text.find(kDatabasePrefix, at)) != std::string::npos;
       at += name.size()) {
    size_t end = std::min(text.find_first_of(" ,:)'", at), text.size());
    if (text.compare(end, 2, " (") == 0 && text.find(')', end) == end + 38) end += 39;  // A UUID.
    text.replace(at, end - at, name);
  }
  // The number counts within a block that the user never sees.
  if (const size_t at = text.find(" at row "); at != std::string::npos) {
    text.erase(at, text.find('.', at) - at);
  }
  return text;
}

}  // namespace

std::vector<std::pair<std::string, std::string>> QuerySettings(const Layout& layout,
                                                               const Names& known) {
  const Release release = Release::Of(layout.version);
  Settings settings;
  for (const auto& [name, value] : layout.settings) {
    if (CarriesOver(name)) settings[name] = value;
  }
  settings.emplace("compatibility", fmt::format("{}.{}", release.year, release.month));
  settings.erase("allow_experimental_analyzer");
  for (const std::string& name : known) {
    if (UnlocksDefinitions(name)) settings[name] = "1";
  }
  for (const auto& [name, value] : BuildSettings()) settings[name] = value;

  std::vector<std::pair<std::string, std::string>> ordered(settings.begin(), settings.end());
  std::erase_if(ordered, [&](const auto& setting) { return !known.contains(setting.first); });
  std::ranges::stable_partition(
      ordered, [](const auto& setting) { return setting.first == "compatibility"; });
  return ordered;
}

std::string SessionZoneSetting(const Layout& layout) {
  return layout.session_zone() == layout.time_zone
             ? ""
             : ", session_timezone = " + SqlString(layout.session_zone());
}

Error DefinitionError(const Error& error, const Table& table) {
  if (IsOurFailure(error)) return error;
  return {ErrorKind::kCheck,
          fmt::format("cannot build {}.{} here: {}", table.database, table.name,
                      Reworded(error, table)),
          "use --method insert, or --clickhouse-local with the server's own release",
          error.server_code()};
}

Error RowError(const Error& error, const Table& table) {
  if (IsOurFailure(error)) return error;
  return {ErrorKind::kBadInput, "the table refuses a row: " + Reworded(error, table),
          "correct or remove the row; an INSERT would fail on it too", error.server_code()};
}

ScratchDatabase::ScratchDatabase(const engine::Engine& engine, const Recipe& recipe)
    : recipe_(recipe), connection_(engine.Connect()) {
  static std::atomic<uint64_t> sessions = 0;
  static const Names known = [&] {
    const std::vector<std::string> names = Lines("SELECT name FROM system.settings");
    return Names(names.begin(), names.end());
  }();
  database_ = fmt::format("{}{}", kDatabasePrefix, ++sessions);
  // Before `compatibility` can choose another kind of database.
  connection_.Execute(fmt::format("CREATE DATABASE {} ENGINE = Atomic", database_));
  std::vector<std::string> assignments;
  for (const auto& [name, value] : QuerySettings(recipe.layout, known)) {
    assignments.push_back(fmt::format("{} = {}", name, SqlString(value)));
  }
  Define("SET " + Join(assignments, ", "));
}

ScratchDatabase::~ScratchDatabase() {
  try {
    connection_.Execute(fmt::format("DROP DATABASE {} SYNC", database_));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next session has another name.
  }
}

std::string ScratchDatabase::Name(std::string_view table) const {
  return fmt::format("{}.{}", database_, table);
}

std::string ScratchDatabase::Define(const std::string& sql) {
  try {
    return connection_.Query(sql);
  } catch (const Error& error) {
    throw DefinitionError(error, recipe_.layout.local);
  }
}

std::vector<std::string> ScratchDatabase::Lines(const std::string& sql) {
  return Split(Trim(connection_.Query(sql)), '\n');
}

}  // namespace partload::route
