// Sources that are a query of the engine's.
#include <fmt/core.h>

#include <cctype>

#include "base/quote.h"
#include "base/text.h"
#include "seatunnel/plugins.h"

namespace partload::seatunnel {
namespace {

std::string PercentEncoded(std::string_view text) {
  std::string out;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    out += std::isalnum(byte) != 0 ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return out;
}

std::string WithoutSemicolon(std::string_view sql) {
  sql = Trim(sql);
  return std::string(sql.substr(0, sql.size() - (sql.ends_with(';') ? 1 : 0)));
}

struct JdbcUrl {
  bool postgres = false;
  std::string address;
  std::string database;
  std::map<std::string, std::string> properties;  // By lower-case name.
};

JdbcUrl ReadJdbcUrl(Section& options) {
  const std::string text = options.Text("url");
  const size_t slashes = text.find("://");
  const std::string scheme = text.substr(0, std::min(slashes, text.find(':', 5)));
  JdbcUrl url = {.postgres = scheme == "jdbc:postgresql"};
  if (slashes != scheme.size() ||
      (!url.postgres && scheme != "jdbc:mysql" && scheme != "jdbc:mariadb")) {
    options.Fail("url",
                 scheme + " is not supported; url starts with jdbc:postgresql:// or jdbc:mysql://");
  }
  const std::vector<std::string> halves = Split(text.substr(slashes + 3) + "?", '?');
  const std::vector<std::string> place = Split(halves[0] + "/", '/');
  url.address = place[0];
  url.database = place[1];
  if (url.address.empty() || Contains(url.address, ","))
    options.Fail("url", "url must name one host");
  if (!Contains(url.address, ":") || url.address.ends_with(']'))
    url.address += url.postgres ? ":5432" : ":3306";
  for (const std::string& pair : Split(halves[1], '&')) {
    const size_t equals = pair.find('=');
    url.properties[Lower(pair.substr(0, equals))] =
        equals == std::string::npos ? "true" : pair.substr(equals + 1);
  }
  for (const auto& [name, value] : options.Pairs("properties")) url.properties[Lower(name)] = value;
  for (const auto& [name, given] : url.properties) {
    const std::string value = Lower(given);
    const bool demands_tls =
        ((name == "ssl" || name == "requiressl") && value == "true") ||
        (name == "sslmode" && (value.starts_with("require") || value.starts_with("verify")));
    if (demands_tls) options.Fail("url", name + " is not supported: TLS cannot be enforced");
    if (name == "currentschema" && value != "public") {
      options.Fail("url", "currentSchema is not supported", "name the schema in the query");
    }
  }
  return url;
}

std::string JdbcTable(const JdbcUrl& url, const std::string& path) {
  std::vector<std::string> names = Split(path, '.');
  if (url.postgres && names.size() == 3) names.erase(names.begin());
  const char quote = url.postgres ? '"' : '`';
  for (std::string& name : names) {
    std::string quoted(1, quote);
    for (const char c : name) quoted.append(c == quote ? 2 : 1, c);
    name = quoted + quote;
  }
  return Join(names, ".");
}

SourceTable QueryTable(Section& options, const Environment& env, std::string name,
                       std::string query) {
  if (env.stream.follow)
    options.Warn("plugin_name", "a query is read once, even in STREAMING mode");
  SourceTable table = {.name = std::move(name)};
  table.job.secrets.query = std::move(query);
  return table;
}

}  // namespace

SourceTable ReadJdbc(Section& options, const Environment& env) {
  options.Require({"url", options.Spelling({"query", "table_path"})});
  JdbcUrl url = ReadJdbcUrl(options);
  const std::string path = options.Text("table_path");
  std::string query =
      WithoutSemicolon(options.Text("query", "SELECT * FROM " + JdbcTable(url, path)));
  if (const std::string where = options.Text("where_condition"); !where.empty()) {
    query = fmt::format("SELECT * FROM ({}) tmp {}", query, where);
  }
  const std::string_view user_key = options.Spelling({"user", "username"});
  if (options.Find(user_key) != nullptr) url.properties["user"] = env.Secret(options, user_key);
  if (options.Find("password") != nullptr)
    url.properties["password"] = env.Secret(options, "password");
  // How SeaTunnel splits the read.
  options.Ignore({"driver", "connection_check_timeout_sec", "fetch_size", "partition_column",
                  "partition_num", "split.*", "compatible_mode", "dialect", "skip_analyze",
                  "use_select_count", "decimal_type_narrowing", "int_type_narrowing"});
  options.Refuse("partition_lower_bound", "put the bound in the query");
  options.Refuse("partition_upper_bound", "put the bound in the query");
  options.Refuse("use_regex", "list the tables in table_list", "false");
  return QueryTable(
      options, env, path,
      fmt::format("SELECT * FROM {}({}, {}, query({}), {}, {})",
                  url.postgres ? "postgresql" : "mysql", SqlString(url.address),
                  SqlString(url.database), SqlString(query), SqlString(url.properties["user"]),
                  SqlString(url.properties["password"])));
}

SourceTable ReadClickhouseSource(Section& options, const Environment& env) {
  options.Require({"host", options.Spelling({"sql", "table_path"})});
  const std::string path = options.Text("table_path");
  const size_t dot = path.find('.');
  const std::string table =
      dot == std::string::npos ? SqlName(path) : SqlName(path.substr(0, dot), path.substr(dot + 1));
  std::string sql = WithoutSemicolon(options.Text("sql", "SELECT * FROM " + table));
  if (const std::string filter = options.Text("filter_query"); !filter.empty()) {
    sql = fmt::format("SELECT * FROM ({}) WHERE {}", sql, filter);
  }
  options.Refuse("partition_list", "choose the rows with filter_query");
  options.Ignore({"server_time_zone", "batch_size", "split_size", "split.size"});
  bool secure = false;
  for (const auto& [name, value] : options.Pairs("clickhouse.config")) {
    if (name == "ssl") {
      secure = Lower(value) == "true";
    } else {
      options.Warn("clickhouse.config", "the JDBC property " + name + " is ignored");
    }
  }
  // The server holds the result back until it is whole: a failure must not pass for its end.
  const std::string url = fmt::format(
      "{}://{}/?default_format=RowBinaryWithNamesAndTypes&wait_end_of_query=1&database={}&query={}",
      secure ? "https" : "http", ReadHosts(options)[0],
      PercentEncoded(options.Text("database", "default")), PercentEncoded(sql));
  const std::string user = env.Secret(options, "username");
  return QueryTable(options, env, path,
                    fmt::format("SELECT * FROM url({}, 'RowBinaryWithNamesAndTypes', "
                                "headers('X-ClickHouse-User' = {}, 'X-ClickHouse-Key' = {}))",
                                SqlString(url), SqlString(user.empty() ? "default" : user),
                                SqlString(env.Secret(options, "password"))));
}

}  // namespace partload::seatunnel
