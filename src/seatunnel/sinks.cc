#include <fmt/core.h>

#include <algorithm>

#include "base/file.h"
#include "base/sql_lexer.h"
#include "base/text.h"
#include "seatunnel/plugins.h"
#include "seatunnel/variables.h"

namespace partload::seatunnel {
namespace {

// The client's properties that choose other rows, or other values for them.
bool ChangesRows(const std::string& property, const std::string& value) {
  if (property == "use_server_time_zone") return Lower(value) != "true";
  constexpr std::string_view kProperties[] = {"use_time_zone",    "use_server_time_zone_for_dates",
                                              "server_time_zone", "session_timezone",
                                              "custom_settings",  "custom_http_params",
                                              "max_result_rows",  "database"};
  return !value.empty() && std::ranges::count(kProperties, property) > 0;
}

// `key` is about the source's table where it has ${table_name} and the like.
std::string WithTableNames(Section& options, std::string_view key, const Load& load) {
  const std::vector<std::string> names = Split(load.name, '.');
  Variables known;
  if (!names.empty()) known = {{"table_name", names.back()}, {"table_full_name", load.name}};
  if (names.size() > 1) known["database_name"] = names[0];
  if (names.size() > 2) known["schema_name"] = names[1];
  if (!load.hints.primary_key.empty()) known["primary_key"] = Join(load.hints.primary_key, ",");
  if (!load.hints.unique_key.empty()) known["unique_key"] = Join(load.hints.unique_key, ",");
  std::string text = Interpolate(options.Text(key), known, true);
  for (const std::string& name : VariablesIn(text)) {
    if (!IsReserved(name)) continue;
    options.Reject(key, fmt::format("{} uses ${{{}}}, which the source does not give", key, name),
                   "write the value out, or give the source's schema a table and its keys");
  }
  return text;
}

void ReadTarget(Section& options, const Environment& env, Load& load) {
  Job& job = load.job;
  job.database = WithTableNames(options, "database", load);
  job.table = WithTableNames(options, "table", load);
  job.server = ReadServer(options, env);
  job.secrets.password = env.Secret(options, "password");
  job.sink.time_zone = options.Text("server_time_zone");
  job.threads = static_cast<int>(options.Integer("parallelism", 0, 1, 1024));
  options.Ignore({"multi_table_sink_replica"});
}

// Whether it only removes or changes rows, so that rows staged before it still fit the table. A
// table function may be given a password, which must not reach the journal.
bool CanFollowStaging(const std::string& sql) {
  const std::vector<SqlToken> tokens = TokenizeSql(sql);
  if (tokens.empty()) return false;
  bool changes_rows = tokens[0].Is("TRUNCATE") || tokens[0].Is("DELETE") ||
                      tokens[0].Is("UPDATE") || tokens[0].Is("OPTIMIZE");
  for (size_t i = 0; i + 1 < tokens.size(); ++i) {
    const SqlToken& token = tokens[i];
    const SqlToken& next = tokens[i + 1];
    const bool calls = (token.Is("FROM") || token.Is("JOIN")) && i + 2 < tokens.size() &&
                       next.kind == SqlToken::Kind::kWord && tokens[i + 2].Is("(");
    if (calls || next.Is("COLUMN") || token.Is("MODIFY")) return false;
    changes_rows |= tokens[0].Is("ALTER") && token.depth == 0 &&
                    (token.Is("DELETE") || token.Is("UPDATE") || next.Is("PARTITION"));
  }
  return changes_rows;
}

void ReadCustomSql(Section& options, Load& load) {
  options.Require({"custom_sql"});
  std::string sql = WithoutSemicolon(WithTableNames(options, "custom_sql", load));
  if (sql.empty()) options.Fail("custom_sql", "custom_sql is empty");
  bool follows = false;
  try {
    follows = CanFollowStaging(sql) && load.setup.mode != TableSetup::Mode::kRecreate;
  } catch (const Error&) {
    options.Fail("custom_sql", "custom_sql has an unclosed quote or comment");
  }
  load.job.sink.save_mode = SaveMode::kCustomSql;
  (follows ? load.job.sink.custom_sql : load.setup.custom_sql) = std::move(sql);
}

void ReadSaveModes(Section& options, Load& load) {
  const std::string schema = options.Choice(
      "schema_save_mode",
      {"create_schema_when_not_exist", "recreate_schema", "error_when_schema_not_exist", "ignore"});
  if (schema == "create_schema_when_not_exist")
    load.setup.mode = TableSetup::Mode::kCreateIfMissing;
  if (schema == "recreate_schema") load.setup.mode = TableSetup::Mode::kRecreate;
  load.setup.create_template = WithTableNames(options, "save_mode_create_template", load);

  const std::string data =
      options.Choice("data_save_mode",
                     {"append_data", "drop_data", "custom_processing", "error_when_data_exists"});
  if (data == "custom_processing") return ReadCustomSql(options, load);
  if (!options.Text("custom_sql").empty())
    options.Warn("custom_sql", "custom_sql runs only with data_save_mode = CUSTOM_PROCESSING");
  SaveMode& mode = load.job.sink.save_mode;
  if (data == "drop_data") mode = SaveMode::kTruncate;
  if (data == "error_when_data_exists") mode = SaveMode::kRequireEmpty;
  if (load.setup.mode == TableSetup::Mode::kRecreate) mode = SaveMode::kNewTable;
}

// A primary_key alone makes SeaTunnel keep a key's last row, so support_upsert adds nothing to it.
void ReadUpsertKey(Section& options, Load& load) {
  std::vector<std::string>& key = load.job.sink.upsert_key;
  for (const std::string& name : Split(WithTableNames(options, "primary_key", load), ',')) {
    if (!Trim(name).empty()) key.emplace_back(Trim(name));
  }
  if (options.Flag("support_upsert", false) && key.empty())
    options.Warn("support_upsert", "without a primary_key, rows are only added");
  // It acts on rows that delete, which every source refuses to give.
  options.Ignore({"allow_experimental_lightweight_delete"});
}

// SeaTunnel splits the option on spaces, and real files have "/x/clickhouse local".
std::string BuilderProgram(Section& options) {
  std::string path(Trim(options.Text("clickhouse_local_path")));
  if (!PathExists(path) && path.ends_with(" local")) {
    return std::string(Trim(path.substr(0, path.size() - 6)));
  }
  return path;
}

void ReadLogins(Section& options, const Environment& env, Job& job) {
  const bool by_key = options.Flag("node_free_password", false);
  job.ship.ssh.user = "root";
  job.ship.ssh_identity = options.Text("key_path");
  job.sink.ssh_passwords_required = !by_key;
  for (Section& node : options.Items("node_pass")) {
    node.Require({"node_address"});
    const std::string address = node.Text("node_address");
    if (job.ship.ssh_by_host.contains(address))
      node.Fail("node_address", address + " is listed twice");
    const std::string user = env.Secret(node, "username");
    job.ship.ssh_by_host[address] = {user.empty() ? "root" : user,
                                     static_cast<int>(node.Integer("port", 0, 1, 65535))};
    if (node.Find("password") != nullptr && !by_key) {
      job.secrets.ssh_passwords[address] = env.Secret(node, "password");
    }
    node.Finish();
  }
}

}  // namespace

ServerOptions ReadServer(Section& options, const Environment& env) {
  ServerOptions server;
  for (const std::string& host : Split(Join(options.Texts("host"), ","), ',')) {
    if (!Trim(host).empty()) server.hosts.emplace_back(Trim(host));
  }
  if (server.hosts.empty()) options.Fail("host", "CONFIG_VALIDATION_FAILED: host is empty");
  if (std::string user = env.Secret(options, "username"); !user.empty()) server.user = user;
  for (const auto& [name, value] : options.Pairs("clickhouse.config")) {
    if (name == "ssl") {
      server.secure = Lower(value) == "true";
    } else if (name == "sslrootcert") {
      server.ca_file = value;
    } else if (ChangesRows(name, value)) {
      options.Reject("clickhouse.config",
                     "the JDBC property " + name + " is not supported, and can change the rows",
                     "leave it out; settings belong in the query or in the user's profile");
    } else {
      options.Warn("clickhouse.config", "the JDBC property " + name + " is ignored");
    }
  }
  return server;
}

std::string WithoutSemicolon(std::string_view sql) {
  sql = Trim(sql);
  return std::string(sql.substr(0, sql.size() - (sql.ends_with(';') ? 1 : 0)));
}

void ReadClickhouseFileSink(Section& options, const Environment& env, Load& load) {
  Job& job = load.job;
  options.Require({"host", "database", "table", "username", "password"});
  ReadTarget(options, env, load);
  job.method = Method::kParts;
  job.sink.sharding_key = options.Text("sharding_key");
  job.build.clickhouse_local = BuilderProgram(options);
  job.build.compatible_mode = options.Flag("compatible_mode", false);
  job.ship.copy_method = options.Choice("copy_method", {"scp", "rsync"});
  job.temp_dir = options.Text("file_temp_path");
  ReadLogins(options, env, job);
  // No row is ever staged as text, so the delimiter has nothing else to do.
  const std::string delimiter = options.Text("file_fields_delimiter", "\t");
  if (std::ranges::count_if(delimiter, [](char c) { return (c & 0xC0) != 0x80; }) != 1) {
    options.Reject("file_fields_delimiter",
                   "CONFIG_VALIDATION_FAILED: FILE_FIELDS_DELIMITER must be a single character");
  }
}

void ReadClickhouseSink(Section& options, const Environment& env, Load& load) {
  Job& job = load.job;
  options.Require({"host", "database", "table"});
  if (options.Find("username") != nullptr || options.Find("password") != nullptr) {
    options.Require({"username", "password"});
  }
  ReadTarget(options, env, load);
  job.method = Method::kInsert;
  job.build.insert_rows = options.Integer("bulk_size", 0, 1);
  job.sink.split_mode = options.Flag("split_mode", false);
  if (job.sink.split_mode) {
    job.sink.sharding_key = options.Text("sharding_key");
  } else {
    options.Ignore({"sharding_key"});
  }
  ReadUpsertKey(options, load);
  ReadSaveModes(options, load);
}

}  // namespace partload::seatunnel
