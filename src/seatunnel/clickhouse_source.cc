#include <algorithm>

#include "base/quote.h"
#include "base/sql_lexer.h"
#include "base/text.h"
#include "seatunnel/plugins.h"
#include "seatunnel/zones.h"

namespace partload::seatunnel {
namespace {

// Names the table of a query that has no join, grouping, union or subquery. Only such a query gives
// a whole result when each shard answers for itself.
void FindOnlyTable(ClickhouseSource& source) {
  const std::vector<SqlToken> tokens = TokenizeSql(source.sql);
  const auto count = [&](std::string_view word) {
    return std::ranges::count_if(tokens, [&](const SqlToken& token) { return token.Is(word); });
  };
  if (count("SELECT") != 1 || count("JOIN") > 0 || count("GROUP") > 0) return;
  const auto from = std::ranges::find_if(
      tokens, [](const SqlToken& token) { return token.depth == 0 && token.Is("FROM"); });
  const auto left = tokens.end() - from;
  if (left < 2 || (left > 2 && from[2].Is("("))) return;
  const bool qualified = left > 3 && from[2].Is(".");
  source.table_database = qualified ? from[1].Value() : source.database;
  source.table = from[qualified ? 3 : 1].Value();
}

}  // namespace

Load ReadClickhouseSource(Section& options, const Environment& env) {
  options.Require({"host", options.Spelling({"sql", "table_path"})});
  Load load = {.name = options.Text("table_path")};
  const size_t dot = load.name.find('.');
  const std::string table = dot == std::string::npos
                                ? SqlName(load.name)
                                : SqlName(load.name.substr(0, dot), load.name.substr(dot + 1));
  load.clickhouse = {.server = ReadServer(options, env),
                     .password = env.Secret(options, "password"),
                     .database = options.Text("database", "default"),
                     .sql = WithoutSemicolon(options.Text("sql", "SELECT * FROM " + table)),
                     .filter = options.Text("filter_query"),
                     .partitions = options.Texts("partition_list")};
  try {
    FindOnlyTable(*load.clickhouse);
  } catch (const Error&) {
    options.Reject("sql", "sql has an unclosed quote or comment");
  }
  if (options.Find("sql") != nullptr)
    options.Refuse("partition_list", "it goes with table_path; choose the rows in the sql");
  if (const std::string zone = options.Text("server_time_zone"); !zone.empty()) {
    load.job.read.transforms.push_back(
        {.kind = "to_zone", .query = ReadZone(options, "server_time_zone", zone)});
  }
  options.Ignore({"batch_size", "split_size", "split.size"});
  WarnIfStreaming(options, env);
  return load;
}

}  // namespace partload::seatunnel
