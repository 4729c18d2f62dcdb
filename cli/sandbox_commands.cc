#include "cli/sandbox_commands.h"

#include <fmt/core.h>

#include <memory>

#include "base/error.h"
#include "base/file.h"
#include "base/quote.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/json_line.h"
#include "cli/output.h"
#include "sandbox/local.h"
#include "sandbox/sandbox.h"

namespace partload::cli {
namespace {

struct SandboxFlags {
  sandbox::Request request = {.folder = sandbox::DefaultFolder()};
  int node = 0;
  bool delete_data = false;
  bool json = false;
};

int SandboxNumber(const std::string& text) {
  const std::optional<uint64_t> number = ParseUnsigned(text);
  if (!number || *number > 65535) {
    throw Error(ErrorKind::kUsage, fmt::format("\"{}\" is not a number from 0 to 65535", text));
  }
  return static_cast<int>(*number);
}

void PrintSandboxJson(const std::vector<sandbox::Node>& nodes) {
  std::vector<Json> list;
  list.reserve(nodes.size());
  for (const sandbox::Node& node : nodes) {
    list.push_back({{"shard", node.shard},
                    {"replica", node.replica},
                    {"weight", node.weight},
                    {"host", node.host},
                    {"http_port", node.http_port},
                    {"native_port", node.native_port},
                    {"folder", node.folder},
                    {"pid", node.pid}});
  }
  PrintSuccess("up", {{"cluster", sandbox::kClusterName},
                      {"host", fmt::format("{}:{}", nodes[0].host, nodes[0].http_port)},
                      {"folder", ParentPath(nodes[0].folder)},
                      {"nodes", list}});
}

void PrintSandboxGuide(const SandboxFlags& flags, const std::vector<sandbox::Node>& nodes) {
  fmt::print("shard  replica  weight  {:<18}native\n", "HTTP");
  for (const sandbox::Node& node : nodes) {
    fmt::print("{:>5}  {:>7}  {:>6}  {:<18}{}:{}\n", node.shard, node.replica, node.weight,
               fmt::format("{}:{}", node.host, node.http_port), node.host, node.native_port);
  }
  const std::string& folder = flags.request.folder;
  fmt::print(
      R"guide(
The cluster `{cluster}` is up, with its data in {folder}.
The user is `default`, without a password. Try:

  partload sandbox{dir} sql "CREATE TABLE t_local (id UInt64, name String) ORDER BY id"
  partload sandbox{dir} sql "CREATE TABLE t AS t_local ENGINE = Distributed({cluster}, default, t_local, id)"
  printf 'id,name\n1,one\n2,two\n' | partload load --host {host} default.t -
  partload sandbox{dir} sql --node 1 "SELECT _shard_num, * FROM t"
  partload sandbox{dir} down
)guide",
      fmt::arg("cluster", sandbox::kClusterName), fmt::arg("folder", folder),
      fmt::arg("dir", folder == sandbox::DefaultFolder() ? "" : " --dir " + ShellWord(folder)),
      fmt::arg("host", fmt::format("{}:{}", nodes[0].host, nodes[0].http_port)));
}

void RunSandbox(const SandboxFlags& flags, const std::vector<std::string>& words) {
  const std::string& folder = flags.request.folder;
  if (words.size() == 1 && words[0] == "up") {
    const std::vector<sandbox::Node> nodes = sandbox::Up(flags.request);
    flags.json ? PrintSandboxJson(nodes) : PrintSandboxGuide(flags, nodes);
  } else if (words.size() == 1 && words[0] == "down") {
    const int stopped = sandbox::Down(folder, flags.delete_data);
    if (flags.json) return PrintSuccess("down", {{"stopped", stopped}});
    fmt::print("Stopped {}.\n", FormatCount(stopped, "node"));
    if (!sandbox::Nodes(folder).empty()) {
      fmt::print("The data stays in {}; --delete removes it.\n", folder);
    }
  } else if (words.size() == 2 && words[0] == "sql") {
    PrintOutput(sandbox::Execute(folder, words[1], flags.node), flags.json);
  } else {
    throw Error(ErrorKind::kUsage, "sandbox takes up, down, or sql and one statement",
                "see `partload sandbox --help`");
  }
}

std::vector<Option> SandboxUpOptions(const std::shared_ptr<SandboxFlags>& flags) {
  using Text = const std::string&;
  return {
      {"shards", "N", "How many shards (default 2)",
       [flags](Text value) { flags->request.shards = SandboxNumber(value); }},
      {"weights", "W,W", "Each shard's weight (default 1)",
       [flags](Text value) {
         flags->request.weights.clear();
         for (Text word : Split(value, ',')) flags->request.weights.push_back(SandboxNumber(word));
       }},
      {"replicas", "N", "Nodes in each shard, with internal_replication off (default 1)",
       [flags](Text value) { flags->request.replicas = SandboxNumber(value); }},
      {"port", "PORT", "Every node's HTTP port; 0 picks a free one (default 8123)",
       [flags](Text value) { flags->request.port = SandboxNumber(value); }},
      {"time-zone", "ZONE", "The nodes' time zone (default UTC)",
       [flags](Text value) { flags->request.time_zone = value; }},
      {"config", "FILE",
       "XML to merge into each node's configuration; {node_folder} becomes its own folder",
       [flags](Text value) { flags->request.config = ReadFile(value); }},
      {"users", "FILE", "XML to merge into each node's users.xml",
       [flags](Text value) { flags->request.users = ReadFile(value); }},
  };
}

}  // namespace

Command SandboxCommand() {
  const auto flags = std::make_shared<SandboxFlags>();
  using Text = const std::string&;
  const std::vector<Option> common = {
      {.name = "dir",
       .value = "DIR",
       .help = "The sandbox's folder (default $XDG_STATE_HOME/partload/sandbox)",
       .set = [flags](Text value) { flags->request.folder = value; },
       .env = "PARTLOAD_SANDBOX_DIR"},
      {"node", "N", "With sql: run it on this node alone",
       [flags](Text value) { flags->node = SandboxNumber(value); }},
      {"delete", "", "With down: remove the folder too",
       [flags](Text) { flags->delete_data = true; }},
      {"json", "", "Print one JSON object", [flags](Text) { flags->json = true; }},
  };
  return {
      .name = "sandbox",
      .arguments = "[flags] up | down | sql STATEMENT",
      .summary = "Start or stop a local cluster to try things on, or run SQL on all its nodes",
      .examples = {"partload sandbox up", "partload sandbox up --weights 2,4,5 --port 0",
                   "partload sandbox sql 'CREATE DATABASE db'", "partload sandbox down"},
      .groups = {{"Flags", common}, {"Flags of up, which it remembers", SandboxUpOptions(flags)}},
      .run = [flags](const std::vector<std::string>& words) {
        RunSandbox(*flags, words);
        return 0;
      }};
}

Command LocalCommand() {
  const auto json = std::make_shared<bool>();
  return {.name = "local",
          .arguments = "[flags of clickhouse-local]",
          .summary = "Run clickhouse-local, on the embedded engine",
          .examples = {"partload local -q \"SELECT count() FROM 'events.parquet'\""},
          .groups = {{"Flags", {JsonOption(json)}}},
          .run =
              [json](std::vector<std::string> words) {
                *json = std::erase(words, "--json") > 0;
                PrintOutput(sandbox::RunClickHouseLocal(words), *json);
                return 0;
              },
          .raw = true};
}

}  // namespace partload::cli
