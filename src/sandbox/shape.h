// The options of a sandbox, as they are asked for and as its folder remembers them.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace partload::sandbox {

constexpr const char* kClusterName = "sandbox";

// What is not given stays as the folder last had it, or takes its default.
struct Request {
  std::string folder;
  std::optional<int> shards;
  std::vector<uint64_t> weights;
  std::optional<int> replicas;
  std::optional<int> port;  // 0 picks a free one.
  std::optional<std::string> time_zone;
  std::optional<std::string> config;  // XML merged into each node's configuration.
  std::optional<std::string> users;   // XML merged into each node's users.
};

struct Node {
  int shard = 1;
  int replica = 1;
  uint64_t weight = 1;
  std::string host;
  int http_port = 0;
  int native_port = 0;
  std::string folder;
  pid_t pid = 0;  // 0 if it is not running.
};

struct Shape {
  std::vector<uint64_t> weights = {1, 1};
  int replicas = 1;
  int port = 8123;
  std::string time_zone = "UTC";
  std::string config;
  std::string users;

  bool operator==(const Shape&) const = default;

  // Without their process ids.
  std::vector<Node> Nodes(const std::string& folder) const;
};

std::optional<Shape> LoadShape(const std::string& folder);
void SaveShape(const std::string& folder, const Shape& shape);

// `shape` with what the request gives, apart from a port of 0. Throws kUsage.
Shape WithRequest(Shape shape, const Request& request);

// Writes the configuration files of `node` into its folder.
void Configure(const Shape& shape, const std::vector<Node>& nodes, const Node& node);

}  // namespace partload::sandbox
