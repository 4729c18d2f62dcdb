// The parts that a server has.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "cluster/client.h"

namespace partload::cluster {

struct ServerPart {
  std::string partition_id;
  int64_t min_block = 0;
  int64_t max_block = 0;
  uint64_t rows = 0;
  bool active = false;
  std::string path;
  uint64_t bytes = 0;
};

// In these partitions. Parts that a merge has replaced are listed for some minutes more.
std::vector<ServerPart> ListParts(Client& client, const std::string& database,
                                  const std::string& table,
                                  const std::set<std::string>& partitions);

// The rows of the active parts, by partition id.
std::map<std::string, uint64_t> ActiveRows(const std::vector<ServerPart>& parts);

// Whether a query with this id is running. Needs no grant.
bool IsRunning(Client& client, const std::string& query_id);

}  // namespace partload::cluster
