#include "sandbox/shape.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "base/quote.h"

namespace partload::sandbox {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Shape, weights, replicas, port, time_zone, config, users)

namespace {

constexpr size_t kMaxNodes = 64;

// The memory worker would count the whole cgroup against this one node.
constexpr const char* kNodeConfig = R"(<clickhouse>
  <users_config>{folder}/users.xml</users_config>
  <user_files_path>{folder}/data/user_files/</user_files_path>
  <macros><cluster>{cluster}</cluster><shard>{shard}</shard><replica>{host}</replica></macros>
  <remote_servers><{cluster}>
{shards}  </{cluster}></remote_servers>
  <background_pool_size>16</background_pool_size>
  <background_schedule_pool_size>16</background_schedule_pool_size>
  <memory_worker_use_cgroup>0</memory_worker_use_cgroup>
  <memory_worker_period_ms>1000</memory_worker_period_ms>
  <asynchronous_metrics_update_period_s>60</asynchronous_metrics_update_period_s>
  <database_atomic_delay_before_drop_table_sec>0</database_atomic_delay_before_drop_table_sec>
</clickhouse>
)";

// The engine has no threads for sending a Distributed table's rows in the background.
constexpr const char* kNodeUsers = R"(<clickhouse>
  <profiles>
    <default><distributed_foreground_insert>1</distributed_foreground_insert></default>
  </profiles>
  <quotas><default/></quotas>
  <users>
    <default>
      <password/>
      <networks><ip>127.0.0.0/8</ip></networks>
      <profile>default</profile>
      <quota>default</quota>
      <access_management>1</access_management>
    </default>
  </users>
</clickhouse>
)";

std::string ShapePath(const std::string& folder) { return folder + "/sandbox.json"; }

std::string ShardsXml(const std::vector<Node>& nodes, int replicas) {
  std::string xml;
  for (const Node& node : nodes) {
    if (node.replica == 1) xml += fmt::format("    <shard><weight>{}</weight>\n", node.weight);
    xml += fmt::format("      <replica><host>{}</host><port>{}</port></replica>\n", node.host,
                       node.native_port);
    if (node.replica == replicas) xml += "    </shard>\n";
  }
  return xml;
}

void WriteExtraXml(const std::string& folder, std::string xml, const Node& node) {
  constexpr std::string_view kPlaceholder = "{node_folder}";
  RemoveTree(folder);
  if (xml.empty()) return;
  const std::string path = XmlText(node.folder);
  for (size_t at = 0; (at = xml.find(kPlaceholder, at)) != std::string::npos; at += path.size()) {
    xml.replace(at, kPlaceholder.size(), path);
  }
  MakeDirectories(folder);
  WriteFile(folder + "/extra.xml", xml);
}

}  // namespace

std::vector<Node> Shape::Nodes(const std::string& folder) const {
  // Each has its own native port, because every server takes 127.0.0.1 at its own port for itself.
  const int first_native_port = port == Shape().port ? 9000 : port + 1;
  std::vector<Node> nodes;
  for (size_t shard = 0; shard < weights.size(); ++shard) {
    for (int replica = 1; replica <= replicas; ++replica) {
      const int index = static_cast<int>(nodes.size());
      nodes.push_back({.shard = static_cast<int>(shard) + 1,
                       .replica = replica,
                       .weight = weights[shard],
                       .host = fmt::format("127.0.0.{}", index + 1),
                       .http_port = port,
                       .native_port = first_native_port + index,
                       .folder = fmt::format("{}/node{}", folder, index + 1)});
    }
  }
  return nodes;
}

std::optional<Shape> LoadShape(const std::string& folder) {
  if (!PathExists(ShapePath(folder))) return std::nullopt;
  try {
    return nlohmann::json::parse(ReadFile(ShapePath(folder))).get<Shape>();
  } catch (const nlohmann::json::exception& error) {
    throw Error(ErrorKind::kOther, fmt::format("{}: {}", ShapePath(folder), error.what()));
  }
}

void SaveShape(const std::string& folder, const Shape& shape) {
  WriteFileDurably(ShapePath(folder), nlohmann::json(shape).dump() + "\n");
}

Shape WithRequest(Shape shape, const Request& request) {
  const auto refuse_if = [](bool wrong, const std::string& message) {
    if (wrong) throw Error(ErrorKind::kUsage, message);
  };
  if (!request.weights.empty()) shape.weights = request.weights;
  const size_t shards = request.shards.value_or(shape.weights.size());
  shape.replicas = request.replicas.value_or(shape.replicas);
  refuse_if(shards < 1 || shape.replicas < 1 || shards * shape.replicas > kMaxNodes,
            fmt::format("a sandbox has from 1 to {} nodes", kMaxNodes));
  if (shards != shape.weights.size()) {
    refuse_if(!request.weights.empty(), "--weights needs one weight for each of --shards");
    shape.weights.assign(shards, 1);
  }
  refuse_if(std::ranges::max(shape.weights) == 0, "at least one shard needs a weight above 0");
  if (request.port.value_or(0) != 0) shape.port = *request.port;
  refuse_if(shape.port + kMaxNodes > 65535, fmt::format("the port {} is too high", shape.port));
  shape.time_zone = request.time_zone.value_or(shape.time_zone);
  shape.config = request.config.value_or(shape.config);
  shape.users = request.users.value_or(shape.users);
  return shape;
}

void Configure(const Shape& shape, const std::vector<Node>& nodes, const Node& node) {
  MakeDirectories(node.folder);
  WriteFile(node.folder + "/config.xml",
            fmt::format(kNodeConfig, fmt::arg("folder", XmlText(node.folder)),
                        fmt::arg("cluster", kClusterName), fmt::arg("shard", node.shard),
                        fmt::arg("host", node.host),
                        fmt::arg("shards", ShardsXml(nodes, shape.replicas))));
  WriteFile(node.folder + "/users.xml", kNodeUsers);
  WriteExtraXml(node.folder + "/config.d", shape.config, node);
  WriteExtraXml(node.folder + "/users.d", shape.users, node);
}

}  // namespace partload::sandbox
