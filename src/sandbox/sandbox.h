// A sharded cluster on this machine: one process of the embedded engine for each node.
//
// Node N listens on 127.0.0.N, and all share one HTTP port, as the servers of a real cluster do.
// There is no Keeper, and so no Replicated table and no ON CLUSTER.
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

// Starts the nodes that are not running, and returns all once they answer. They outlive this
// process. Throws kUsage if running nodes were started with other options. If a node fails to
// start, those that this call started are stopped.
std::vector<Node> Up(const Request& request);

// The nodes of the sandbox in `folder`; none if it holds no sandbox.
std::vector<Node> Nodes(const std::string& folder);

// Runs one statement on node `number`, counted from 1, or on each node in turn if that is 0, as ON
// CLUSTER would. Returns the replies, joined.
std::string Execute(const std::string& folder, const std::string& sql, size_t number);

// Stops the folder's nodes, and no other process. Returns how many were running.
int Down(const std::string& folder, bool delete_data);

// $XDG_STATE_HOME/partload/sandbox.
std::string DefaultFolder();

}  // namespace partload::sandbox
