// The options of a sandbox, as its folder remembers them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sandbox/sandbox.h"

namespace partload::sandbox {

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
