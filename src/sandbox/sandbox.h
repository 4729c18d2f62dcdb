// A sharded cluster on this machine: one process of the embedded engine for each node.
//
// Node N listens on 127.0.0.N, and all share one HTTP port, as the servers of a real cluster do.
// There is no Keeper, and so no Replicated table and no ON CLUSTER.
#pragma once

#include <string>
#include <vector>

#include "sandbox/shape.h"

namespace partload::sandbox {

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
