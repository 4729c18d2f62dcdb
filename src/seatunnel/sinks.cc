#include <algorithm>

#include "base/file.h"
#include "base/text.h"
#include "seatunnel/plugins.h"

namespace partload::seatunnel {
namespace {

void ReadTarget(Section& options, const Environment& env, Job& job) {
  job.server.hosts = ReadHosts(options);
  job.database = options.Text("database");
  job.table = options.Text("table");
  if (std::string user = env.Secret(options, "username"); !user.empty()) job.server.user = user;
  job.secrets.password = env.Secret(options, "password");
  job.sink.time_zone = options.Text("server_time_zone");
  job.threads = static_cast<int>(options.Integer("parallelism", 0, 1, 1024));
  options.Ignore({"multi_table_sink_replica"});
  for (const auto& [name, value] : options.Pairs("clickhouse.config")) {
    if (name == "ssl") {
      job.server.secure = Lower(value) == "true";
    } else if (name == "sslrootcert") {
      job.server.ca_file = value;
    } else {
      options.Warn("clickhouse.config", "the JDBC property " + name + " is ignored");
    }
  }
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

std::vector<std::string> ReadHosts(Section& options) {
  std::vector<std::string> hosts;
  for (const std::string& host : Split(Join(options.Texts("host"), ","), ',')) {
    if (!Trim(host).empty()) hosts.emplace_back(Trim(host));
  }
  if (hosts.empty()) options.Fail("host", "CONFIG_VALIDATION_FAILED: host is empty");
  return hosts;
}

void ReadClickhouseFileSink(Section& options, const Environment& env, Job& job) {
  options.Require({"host", "database", "table", "username", "password"});
  ReadTarget(options, env, job);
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
    options.Fail("file_fields_delimiter",
                 "CONFIG_VALIDATION_FAILED: FILE_FIELDS_DELIMITER must be a single character");
  }
}

void ReadClickhouseSink(Section& options, const Environment& env, Job& job) {
  options.Require({"host", "database", "table"});
  if (options.Find("username") != nullptr || options.Find("password") != nullptr) {
    options.Require({"username", "password"});
  }
  ReadTarget(options, env, job);
  job.method = Method::kInsert;
  job.build.insert_rows = options.Integer("bulk_size", 0, 1);
  job.sink.split_mode = options.Flag("split_mode", false);
  const std::string key = options.Text("sharding_key");
  if (job.sink.split_mode) job.sink.sharding_key = key;
  options.Refuse("support_upsert", "rows are only added", "false");
  // These act on update and delete rows, which every source refuses to give.
  options.Ignore({"primary_key", "allow_experimental_lightweight_delete"});
  options.Choice("schema_save_mode",
                 {"create_schema_when_not_exist", "error_when_schema_not_exist", "ignore"});
  options.Refuse("data_save_mode", "a second run would undo the first; see --replace-partitions",
                 "APPEND_DATA");
  options.Ignore({"custom_sql"});
  if (options.Find("save_mode_create_template") != nullptr) {
    options.Warn("save_mode_create_template", "the table is not created; it must exist");
  }
}

}  // namespace partload::seatunnel
