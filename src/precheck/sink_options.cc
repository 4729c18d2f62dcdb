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
  std::set<std::string> used;
  for (const SqlToken& token : TokenizeSql(key)) {
    if (token.kind != SqlToken::Kind::kString && layout.target.HasColumn(token.Value()))
      used.insert(token.Value());
  }
  if (used == std::set{column})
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
  if (!sink.time_zone.empty() && sink.time_zone != described.time_zone) {
    checks.push_back(
        {"sink", Check::Level::kWarn,
         fmt::format("server_time_zone is {}, but the server's is {}; following the server",
                     sink.time_zone, described.time_zone)});
  }
  const std::map<std::string, std::string>& passwords = job.secrets.ssh_passwords;
  if (!sink.ssh_passwords_required || job.method != Method::kParts ||
      std::ranges::none_of(store::StoresNamed(job.ship.copy_method), &store::PartStore::uses_ssh) ||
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
