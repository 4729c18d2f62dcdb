#pragma once

#include <string>

#include "model/job.h"

namespace partload::placement {

// Whether a Distributed table's key is absent, or spreads rows at random.
bool IsRandomKey(const std::string& key);

// The table's sharding key, or a hash of the sink's column where the table's is random or absent.
std::string ShardingKeyFor(const SinkOptions& sink, const Layout& layout);

}  // namespace partload::placement
