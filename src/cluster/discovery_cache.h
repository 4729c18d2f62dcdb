#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "cluster/discover.h"

namespace partload::cluster {

// Discovers one table again and again, as a stream must before each commit. While every replica is
// healthy and nothing changes, that takes one small query for each server. Any thread may call it.
class DiscoveryCache {
 public:
  // `servers` outlives it.
  DiscoveryCache(const Servers& servers, std::string database, std::string table)
      : servers_(servers), database_(std::move(database)), table_(std::move(table)) {}

  // What Discover() would give now.
  Discovery Get();

 private:
  const Servers& servers_;
  const std::string database_;
  const std::string table_;
  std::mutex mutex_;
  std::optional<Discovery> known_;
  std::string state_;  // A fingerprint of the servers' state just before `known_`, or "".
};

}  // namespace partload::cluster
