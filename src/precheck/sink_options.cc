#include "precheck/sink_options.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/sql_lexer.h"
#include "base/text.h"
#include "placement/sharding_key.h"
#include "store/stores.h"

namespace partload::precheck {
namespace {

std::set<std::string> ColumnsNamedIn(const std::string& expression, const Table& table) {
  std::set<std::string> names;
  for (const SqlToken& token : TokenizeSql(expression)) {
    if (token.kind != SqlToken::Kind::kString && table.HasColumn(token.Value()))
      names.insert(token.Value());
  }
  return names;
}

// A load only adds rows. That is an upsert where the table itself keeps the last row of each key.
Check CheckUpsert(const SinkOptions& sink, const Layout& layout, bool sharded) {
  const Table& table = layout.local;
  const std::set<std::string> key(sink.upsert_key.begin(), sink.upsert_key.end());
  const std::string names = Join(sink.upsert_key, ", ");
  const auto refuse = [&](const std::string& why, const std::string& fix) {
    return Check{"upsert", Check::Level::kFail,
                 fmt::format("primary_key asks for one row for each {}, but {}", names, why),
                 fix + "; or leave primary_key out, to add every row"};
  };
  const std::string use_replacing =
      fmt::format("use a ReplacingMergeTree with ORDER BY ({})", names);
  if (!table.engine.ends_with("ReplacingMergeTree"))
    return refuse("a " + table.engine + " table does not replace rows", use_replacing);
  std::set<std::string> sorted_by;
  for (const std::string& item : SplitSqlList(table.sorting_key)) {
    std::vector<SqlToken> tokens = TokenizeSql(item);
    // Newer releases keep the brackets of ORDER BY (id).
    std::erase_if(tokens, [](const SqlToken& token) { return token.Is("(") || token.Is(")"); });
    sorted_by.insert(tokens.size() == 1 ? tokens[0].Value() : item);
  }
  if (sorted_by != key)
    return refuse(fmt::format("the table is ordered by ({})", table.sorting_key), use_replacing);
  const std::string routing = placement::ShardingKeyFor(sink, layout);
  if (sharded && (placement::IsRandomKey(routing) ||
                  !std::ranges::includes(key, ColumnsNamedIn(routing, layout.target)))) {
    return refuse(fmt::format("the sharding key {} can put its rows on different shards", routing),
                  "shard by the key, or set split_mode and sharding_key if the table's is random");
  }
  if (!std::ranges::includes(key, ColumnsNamedIn(table.partition_key, table))) {
    return {"upsert", Check::Level::kWarn,
            fmt::format("merges replace a row only within its partition, {}", table.partition_key),
            "read the table with FINAL, if a key's rows can fall in several"};
  }
  return {"upsert", Check::Level::kOk, "the table keeps one row for each " + names};
}

Check CheckSinkKey(const std::string& column, const Layout& layout) {
  const std::string& key = layout.sharding_key;
  if (!layout.target.HasColumn(column)) {
    std::vector<std::string> names;
    names.reserve(layout.target.columns.size());
    for (const ColumnDef& other : layout.target.columns) names.push_back(other.name);
    return {
        "sink", Check::Level::kFail,
        "SHARD_KEY_NOT_FOUND: sharding_key names no column: " + column + Suggest(column, names)};
  }
  if (placement::IsRandomKey(key))
    return {"sink", Check::Level::kOk, "rows are routed by a hash of " + column};
  if (ColumnsNamedIn(key, layout.target) == std::set{column})
    return {"sink", Check::Level::kOk, "sharding_key agrees with the table's " + key};
  return {
      "sink", Check::Level::kWarn,
      fmt::format("sharding_key is {}, but the table's is {}; following the table", column, key)};
}

}  // namespace

std::vector<Check> CheckSinkOptions(const Job& job, const Layout& described, const Plan& planned) {
  const SinkOptions& sink = job.sink;
  std::vector<Check> checks;
  if (sink.split_mode && !described.target.distributed()) {
    checks.push_back(
        {"sink", Check::Level::kFail,
         "ILLEGAL_ARGUMENT: split_mode needs a Distributed table, not " + described.target.engine});
  }
  if (!sink.sharding_key.empty()) checks.push_back(CheckSinkKey(sink.sharding_key, described));
  if (!sink.upsert_key.empty())
    checks.push_back(CheckUpsert(
        sink, described,
        planned.placement.shards.size() > 1 || planned.recipe.layout.local.distributed()));
  if (!sink.time_zone.empty() && sink.time_zone != described.time_zone) {
    checks.push_back(
        {"sink", Check::Level::kWarn,
         fmt::format("server_time_zone is {}, but the server's is {}; following the server",
                     sink.time_zone, described.time_zone)});
  }
  const std::map<std::string, std::string>& passwords = job.secrets.ssh_passwords;
  if (!sink.ssh_passwords_required || !job.uses_store() ||
      std::ranges::none_of(store::StoresNamed(job.ship), &store::PartStore::uses_ssh) ||
      passwords.contains("")) {
    return checks;
  }
  std::set<std::string> missing;
  for (const Shard& shard : planned.placement.shards) {
    for (const int i : shard.destinations) {
      if (!passwords.contains(shard.replicas[i].host)) missing.insert(shard.replicas[i].host);
    }
  }
  if (!missing.empty()) {
    checks.push_back(
        {"sink", Check::Level::kFail,
         "PASSWORD_NOT_FOUND_IN_SHARD_NODE: node_pass has no password for " +
             Join({missing.begin(), missing.end()}, ", "),
         "add each as a node_address, spelled as here, or set node_free_password = true"});
  }
  return checks;
}

}  // namespace partload::precheck
