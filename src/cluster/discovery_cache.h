#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

#include "cluster/discover.h"

namespace partload::cluster {

// Discovers one table again and again, as a stream must before each commit. While every replica is
// healthy and nothing changes, that takes one small query for each server. Any thread may call it.
class DiscoveryCache {
 public:
  DiscoveryCache(std::string database, std::string table)
      : database_(std::move(database)), table_(std::move(table)) {}

  // What Discover() would give now.
  Discovery Get(const Servers& servers);

 private:
  const std::string database_;
  const std::string table_;
  std::mutex mutex_;
  uint64_t looks_ = 0;
  std::optional<Discovery> known_;
  std::string state_;  // A fingerprint of the servers' state just before `known_`, or "".
};

}  // namespace partload::cluster
