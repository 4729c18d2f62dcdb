#include "write/checks.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/sql_lexer.h"
#include "base/text.h"
#include "model/release.h"
#include "route/row_path.h"
#include "route/state_versions.h"
#include "write/external_writer.h"

namespace partload::write {
namespace {

constexpr char kUseInsert[] = "use --method insert";
constexpr Release kOldestServed{18, 16};
constexpr Release kEngineRelease{26, 7};

constexpr std::string_view kEngines[] = {"MergeTree",           "ReplacingMergeTree",
                                         "SummingMergeTree",    "AggregatingMergeTree",
                                         "CollapsingMergeTree", "VersionedCollapsingMergeTree",
                                         "CoalescingMergeTree", "GraphiteMergeTree"};

// A word of a definition that stands for files which servers before `since` wrote differently.
struct ChangedFeature {
  const char* word;
  Release since;
};

constexpr ChangedFeature kChangedFeatures[] = {
    {"JSON", {25, 5}},    {"Object", {99, 0}},      {"annoy", {99, 0}},
    {"usearch", {99, 0}}, {"inverted", {99, 0}},    {"full_text", {99, 0}},
    {"gin", {99, 0}},     {"text", kEngineRelease}, {"vector_similarity", {25, 8}},
};

// Each of these returns what it found, or throws.

std::string CheckDefinition(const Plan& plan) {
  Definition::Parse(plan.recipe.layout.local.create_query);
  return plan.recipe.layout.local.engine;
}

std::string CheckEngine(const Plan& plan) {
  const Table& local = plan.recipe.layout.local;
  const Definition table = Definition::Parse(local.create_query);
  if (local.discards() && !(plan.table.empty() && plan.recipe.views.empty())) return local.engine;
  if (std::ranges::count(kEngines, table.engine) == 0) {
    throw Error(ErrorKind::kCheck,
                fmt::format("{}.{} has the engine {}, which takes no attached parts",
                            local.database, local.name, local.engine),
                kUseInsert);
  }
  if (Contains(table.clauses, "UNIQUE KEY")) {
    throw Error(ErrorKind::kCheck, "ATTACH does not enforce the table's UNIQUE KEY", kUseInsert);
  }
  return local.engine;
}

// The type names and index types in the table.
route::Names FeaturesOf(const Table& local) {
  route::Names words;
  for (const ColumnDef& column : local.columns) {
    for (const SqlToken& token : TokenizeSql(column.type)) {
      if (token.text == "JSON" || token.text == "Object") words.emplace(token.text);
    }
  }
  for (const std::string& element : Definition::Parse(local.create_query).elements) {
    const std::vector<SqlToken> tokens = TokenizeSql(element);
    if (!tokens.at(0).Is("INDEX") && !tokens.at(0).Is("PROJECTION")) continue;
    for (size_t at = 1; at + 1 < tokens.size(); ++at) {
      if (tokens[at].text == "TYPE") words.emplace(tokens[at + 1].text);
    }
  }
  return words;
}

void RequireReadableFeatures(const Plan& plan) {
  const Release oldest = OldestRelease(plan.recipe.layout);
  const route::Names features = FeaturesOf(plan.recipe.layout.local);
  for (const ChangedFeature& feature : kChangedFeatures) {
    if (!features.contains(feature.word) || oldest >= feature.since) continue;
    throw Error(ErrorKind::kCheck,
                fmt::format("the table uses {}, which ClickHouse {}.{} stores in a form that the "
                            "embedded engine does not write",
                            feature.word, oldest.year, oldest.month),
                "use --clickhouse-local with the server's own release, or --method insert");
  }
}

std::string CheckRelease(const Plan& plan) {
  const Release oldest = OldestRelease(plan.recipe.layout);
  std::string name = fmt::format("ClickHouse {}.{}", oldest.year, oldest.month);
  if (oldest < kOldestServed) {
    throw Error(ErrorKind::kCheck,
                fmt::format("{} is older than {}.{}, the oldest that partload serves", name,
                            kOldestServed.year, kOldestServed.month),
                "upgrade the server");
  }
  return name;
}

std::string CheckPartForm(const Plan& plan) {
  std::string name = CheckRelease(plan);
  if (plan.recipe.layout.local.discards()) return name;
  for (const Shard& shard : plan.placement.shards) {
    for (const Replica& replica : shard.replicas) {
      if (!replica.problem.empty() || !replica.merge_tree_settings.empty()) continue;
      throw Error(
          ErrorKind::kCheck,
          fmt::format("cannot tell which form of part {} reads", replica.endpoint),
          fmt::format("GRANT SELECT ON system.merge_tree_settings TO {}", plan.access.server.user));
    }
  }
  for (const ColumnDef& column : plan.recipe.layout.local.columns) {
    const std::string state = route::UnknownStateIn(column.type);
    if (state.empty()) continue;
    throw Error(ErrorKind::kCheck,
                fmt::format("column {} holds {}, a state that the embedded engine does not write",
                            column.name, state),
                kUseInsert);
  }
  if (plan.recipe.build.clickhouse_local.empty()) RequireReadableFeatures(plan);
  return "parts in the form that " + name + " reads";
}

std::string CheckSchema(const Plan& plan, route::RowPath::End end) {
  std::vector<types::Field> fields;
  for (const ColumnDef& column : plan.recipe.layout.target.columns) {
    if (column.insertable() && route::UnknownStateIn(column.type).empty())
      fields.push_back({column.name, column.type});
  }
  std::vector<std::string> converted;
  for (const types::Field& field : route::RowPath(plan.recipe, end).Sent(fields)) {
    if (route::FindColumn(plan.recipe.layout.target, field.name)->type == field.type) continue;
    converted.push_back(fmt::format("{} to {}", field.name, field.type));
  }
  const std::string columns = FormatCount(plan.recipe.layout.local.columns.size(), "column");
  return converted.empty() ? columns : columns + "; the shards convert " + Join(converted, ", ");
}

std::string CheckShardingKey(const Plan& plan, const char* way_around) {
  const route::Sharding sharding(plan.recipe.layout);
  if (sharding.key().empty()) return fmt::format("every row goes to shard {}", sharding.ShardOf(0));
  if (const std::string need = route::ServerOnlyIn(sharding.key()); !need.empty()) {
    throw Error(ErrorKind::kCheck,
                fmt::format("the sharding key uses {}, which only the server has", need),
                way_around);
  }
  return fmt::format("{} over {}", sharding.key(),
                     FormatCount(plan.placement.shards.size(), "shard"));
}

std::string CheckTimeZone(const Plan& plan) {
  const auto canonical = [](const std::string& zone) { return zone == "Etc/UTC" ? "UTC" : zone; };
  for (const Shard& shard : plan.placement.shards) {
    for (const Replica& replica : shard.replicas) {
      if (replica.time_zone.empty() ||
          canonical(replica.time_zone) == canonical(plan.recipe.layout.time_zone)) {
        continue;
      }
      throw Error(ErrorKind::kCheck,
                  fmt::format("{} runs in the time zone {}, but the server that takes the INSERT "
                              "in {}, so they would compute different dates",
                              replica.endpoint, replica.time_zone, plan.recipe.layout.time_zone),
                  "give every server the same time zone, or use --method insert");
    }
  }
  return plan.recipe.layout.time_zone;
}

std::string CheckExpressions(const Plan& plan) {
  for (const Table* table : {&plan.recipe.layout.local, &plan.recipe.layout.target}) {
    const Definition definition = Definition::Parse(table->create_query);
    std::vector<std::string> pieces = definition.elements;
    pieces.push_back(definition.clauses);
    for (const std::string& piece : pieces) {
      const std::string need = route::ServerOnlyIn(piece);
      if (need.empty()) continue;
      throw Error(ErrorKind::kCheck,
                  fmt::format("{}.{} uses {}, which only the server has, in: {}", table->database,
                              table->name, need, piece),
                  kUseInsert);
    }
  }
  return "none needs the server";
}

std::string CheckBuilder(const Plan& plan) {
  return Join(LocalCommand(plan.recipe.build.clickhouse_local), " ");
}

class CheckList {
 public:
  explicit CheckList(const Plan& plan) : plan_(plan) {}

  // Adds the outcome of `check`, and returns whether it passed.
  template <typename... More>
  bool Run(const char* id, std::string (*check)(const Plan&, More...), More... more) {
    try {
      checks.push_back({id, Check::Level::kOk, check(plan_, more...)});
    } catch (const Error& error) {
      checks.push_back({id, Check::Level::kFail, error.message(), error.hint()});
    }
    return checks.back().level == Check::Level::kOk;
  }

  std::vector<Check> checks;

 private:
  const Plan& plan_;
};

}  // namespace

std::vector<Check> CheckTableForParts(const Plan& plan) {
  CheckList list(plan);
  if (!list.Run("engine", CheckEngine)) return list.checks;
  list.Run("version", CheckPartForm);
  if (list.Run("sharding-key", CheckShardingKey, kUseInsert))
    list.Run("schema", CheckSchema, route::RowPath::End::kHere);
  list.Run("time-zone", CheckTimeZone);
  list.Run("expressions", CheckExpressions);
  if (!plan.recipe.build.clickhouse_local.empty()) list.Run("builder", CheckBuilder);
  return list.checks;
}

std::vector<Check> CheckTableForInserts(const Plan& plan) {
  CheckList list(plan);
  if (!list.Run("engine", CheckDefinition)) return list.checks;
  list.Run("version", CheckRelease);
  if (list.Run("sharding-key", CheckShardingKey, "load each shard's local table"))
    list.Run("schema", CheckSchema, route::RowPath::End::kServer);
  return list.checks;
}

bool BuilderIsNeedless(const Plan& plan) {
  if (plan.recipe.build.clickhouse_local.empty()) return false;
  Plan embedded = plan;
  embedded.recipe.build.clickhouse_local.clear();
  return std::ranges::count(CheckTableForParts(embedded), Check::Level::kFail, &Check::level) == 0;
}

}  // namespace partload::write
