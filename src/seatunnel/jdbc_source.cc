// The Jdbc source. The engine reads PostgreSQL and MySQL. Spark reads any other database with its
// own driver, and these two when the URL asks for something that only the driver does.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/quote.h"
#include "base/text.h"
#include "seatunnel/plugins.h"
#include "seatunnel/zones.h"
#include "source/folder_columns.h"

namespace partload::seatunnel {
namespace {

struct JdbcUrl {
  std::string scheme;   // "jdbc:mysql"
  std::string address;  // Empty unless the engine knows this kind of database.
  std::string database;
  std::map<std::string, std::string> properties;  // By lower-case name.

  bool postgres() const { return scheme == "jdbc:postgresql"; }
  bool mysql() const { return scheme == "jdbc:mysql" || scheme == "jdbc:mariadb"; }
};

JdbcUrl ReadJdbcUrl(Section& options) {
  const std::string text = options.Text("url");
  if (!text.starts_with("jdbc:")) options.Fail("url", "url must start with jdbc:");
  JdbcUrl url = {.scheme = text.substr(0, text.find(':', 5))};
  if ((!url.postgres() && !url.mysql()) || !text.starts_with(url.scheme + "://")) return url;
  const std::vector<std::string> halves = Split(text.substr(url.scheme.size() + 3) + "?", '?');
  const std::vector<std::string> place = Split(halves[0] + "/", '/');
  if (place[0].empty() || Contains(place[0], ",")) return url;
  url.address = place[0];
  url.database = source::PercentDecode(place[1]);
  if (!Contains(url.address, ":") || url.address.ends_with(']'))
    url.address += url.postgres() ? ":5432" : ":3306";
  for (const auto& [name, value] : options.Pairs("properties")) url.properties[Lower(name)] = value;
  for (const std::string& pair : Split(halves[1], '&')) {
    const size_t equals = pair.find('=');
    if (pair.empty()) continue;
    url.properties[Lower(pair.substr(0, equals))] =
        equals == std::string::npos ? "true" : source::PercentDecode(pair.substr(equals + 1));
  }
  return url;
}

// Whether ReadWithEngine() does what the property says.
bool EngineHonours(const std::string& name, const std::string& value) {
  if (name == "servertimezone" || name == "connectiontimezone") return Lower(value) != "server";
  return name == "user" || name == "password" || name == "preserveinstants" ||
         (name == "zerodatetimebehavior" && Lower(value) != "round");
}

// Whether the engine's client reads the rows that the driver would with this property.
bool IsHarmless(const std::string& name, const std::string& given) {
  // What only tunes the connection, or concerns writing.
  constexpr std::string_view kWithAnyValue[] = {"usessl",
                                                "enabledtlsprotocols",
                                                "nettimeoutforstreamingresults",
                                                "interactiveclient",
                                                "maxallowedpacket",
                                                "useaffectedrows",
                                                "jdbccomplianttruncation",
                                                "allowurlinlocalinfile",
                                                "createdatabaseifnotexist",
                                                "allowpublickeyretrieval",
                                                "useunicode",
                                                "autoreconnect",
                                                "autoreconnectforpools",
                                                "failoverreadonly",
                                                "maxreconnects",
                                                "connecttimeout",
                                                "sockettimeout",
                                                "logintimeout",
                                                "tcpkeepalive",
                                                "usecompression",
                                                "usecursorfetch",
                                                "defaultfetchsize",
                                                "defaultrowfetchsize",
                                                "rewritebatchedstatements",
                                                "rewritebatchedinserts",
                                                "allowmultiqueries",
                                                "useserverprepstmts",
                                                "cacheprepstmts",
                                                "prepstmtcachesize",
                                                "prepstmtcachesqllimit",
                                                "preparethreshold",
                                                "nullcatalogmeanscurrent",
                                                "useinformationschema",
                                                "allowloadlocalinfile",
                                                "applicationname",
                                                "loggerlevel",
                                                "stringtype",
                                                "uselegacydatetimecode"};
  static const std::map<std::string, std::vector<std::string>> kWithTheseValues = {
      {"characterencoding", {"utf8", "utf-8", "utf8mb4"}},
      {"currentschema", {"public"}},
      {"ssl", {"false"}},
      {"requiressl", {"false"}},
      {"verifyservercertificate", {"false"}},
      {"sslmode", {"disable", "disabled", "allow", "prefer", "preferred"}},
      {"tinyint1isbit", {"false"}},
      {"yearisdatetype", {"false"}}};
  const std::string value = Lower(given);
  const auto found = kWithTheseValues.find(name);
  return found == kWithTheseValues.end() ? std::ranges::count(kWithAnyValue, name) > 0
                                         : std::ranges::count(found->second, value) > 0;
}

// The names of other databases stay as they are written, since their letter case is the server's.
std::string QuotedName(const JdbcUrl& url, const std::string& name) {
  if (!url.postgres() && !url.mysql()) return name;
  const char quote = url.postgres() ? '"' : '`';
  std::string quoted(1, quote);
  for (const char c : name) quoted.append(c == quote ? 2 : 1, c);
  return quoted + quote;
}

std::string JdbcTable(const JdbcUrl& url, const std::string& path) {
  std::vector<std::string> names = Split(path, '.');
  if (names.size() == 3 && url.scheme != "jdbc:sqlserver") names.erase(names.begin());
  for (std::string& name : names) name = QuotedName(url, name);
  return Join(names, ".");
}

// SeaTunnel reads no row beyond the bounds of its partition_column.
std::string WithinBounds(Section& options, const JdbcUrl& url, std::string query) {
  std::vector<std::string> conditions;
  for (const auto& [key, comparison] :
       {std::pair{"partition_lower_bound", ">="}, {"partition_upper_bound", "<="}}) {
    const std::string bound = options.Text(key);
    if (bound.empty()) continue;
    options.Require({"partition_column"});
    if (!ParseUnsigned(bound.substr(bound.starts_with('-') ? 1 : 0)))
      options.Reject(key, std::string(key) + " must be a whole number");
    conditions.push_back(fmt::format("{} {} {}", QuotedName(url, options.Text("partition_column")),
                                     comparison, bound));
  }
  if (conditions.empty()) return query;
  return fmt::format("SELECT * FROM ({}) bounded WHERE {}", query, Join(conditions, " AND "));
}

std::string JdbcQuery(Section& options, const JdbcUrl& url) {
  std::string query = WithoutSemicolon(
      options.Text("query", "SELECT * FROM " + JdbcTable(url, options.Text("table_path"))));
  if (const std::string where = options.Text("where_condition"); !where.empty()) {
    query = fmt::format("SELECT * FROM ({}) tmp {}", query, where);
  }
  return WithinBounds(options, url, std::move(query));
}

void ReadWithEngine(Section& options, JdbcUrl url, const std::string& query, Load& load) {
  std::map<std::string, std::string>& given = url.properties;
  load.job.secrets.query = fmt::format(
      "SELECT * FROM {}({}, {}, query({}), {}, {})", url.postgres() ? "postgresql" : "mysql",
      SqlString(url.address), SqlString(url.database), SqlString(query), SqlString(given["user"]),
      SqlString(given["password"]));
  load.job.read.split_by = options.Text("partition_column");
  options.Ignore({"fetch_size", "partition_num"});
  // The driver also spells it CONVERT_TO_NULL.
  load.job.read.zero_dates_null =
      url.mysql() && Lower(given["zerodatetimebehavior"]).starts_with("convert");
  if (Lower(given["usessl"]) == "true")
    options.Warn("url", "useSSL does not enforce TLS; sslMode=REQUIRED does, through Spark");
  const std::string zone =
      given[given.contains("connectiontimezone") ? "connectiontimezone" : "servertimezone"];
  if (url.scheme == "jdbc:mysql" && !zone.empty() && Lower(zone) != "local" &&
      Lower(given["preserveinstants"]) != "false") {
    load.job.read.transforms.push_back(
        {.kind = "from_zone", .query = ReadZone(options, "url", zone)});
  }
}

void ReadWithSpark(Section& options, const JdbcUrl& url, const std::string& query, Load& load) {
  executor::SparkRead& read = load.spark.emplace();
  read.identity = {options.Text("url"), query};
  read.fields = {{"kind", "jdbc"},
                 {"query", query},
                 {"split_by", options.Text("partition_column")},
                 {"splits", std::to_string(options.Integer("partition_num", 10, 1, 100000))},
                 {"option:url", options.Text("url")}};
  for (const auto& [name, value] : options.Pairs("properties"))
    read.fields.emplace_back("option:" + name, value);
  for (const char* name : {"user", "password"}) {
    if (url.properties.contains(name))
      read.fields.emplace_back(std::string("option:") + name, url.properties.at(name));
  }
  if (const std::string driver = options.Text("driver"); !driver.empty())
    read.fields.emplace_back("option:driver", driver);
  // Without one, many drivers hold the whole result in memory.
  const int64_t fetch_size = options.Integer("fetch_size", 0);
  read.fields.emplace_back("option:fetchsize", std::to_string(fetch_size > 0 ? fetch_size : 10000));
  if (url.scheme == "jdbc:mysql") read.fields.emplace_back("option:useCursorFetch", "true");
}

}  // namespace

Load ReadJdbc(Section& options, const Environment& env) {
  options.Require({"url", options.Spelling({"query", "table_path"})});
  JdbcUrl url = ReadJdbcUrl(options);
  const std::string query = JdbcQuery(options, url);
  const std::string_view user_key = options.Spelling({"user", "username"});
  if (options.Find(user_key) != nullptr) url.properties["user"] = env.Secret(options, user_key);
  if (options.Find("password") != nullptr)
    url.properties["password"] = env.Secret(options, "password");
  // How SeaTunnel connects, sizes its splits, and names types.
  options.Accept({"driver"});
  options.Ignore({"connection_check_timeout_sec", "split.*", "compatible_mode", "dialect",
                  "skip_analyze", "use_select_count", "decimal_type_narrowing",
                  "int_type_narrowing", "handle_blob_as_string"});
  options.Refuse("use_kerberos", "log in with kinit, and name the principal in the url", "false");
  options.Refuse("use_regex", "list the tables in table_list", "false");
  WarnIfStreaming(options, env);

  bool needs_driver = url.address.empty();
  std::vector<std::string> harmless;
  for (const auto& [name, value] : url.properties) {
    if (url.address.empty() || EngineHonours(name, value)) continue;
    if (IsHarmless(name, value)) {
      harmless.push_back(name);
      continue;
    }
    options.Warn("url", "only the JDBC driver honours " + name + ", so Spark reads this source");
    needs_driver = true;
  }
  Load load = {.name = options.Text("table_path")};
  if (needs_driver) {
    ReadWithSpark(options, url, query, load);
  } else {
    if (!harmless.empty())
      options.Warn("url", "these cannot change the rows, and are ignored: " + Join(harmless, ", "));
    ReadWithEngine(options, std::move(url), query, load);
  }
  return load;
}

}  // namespace partload::seatunnel
