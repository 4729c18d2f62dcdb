// Cuts a round into the pieces that writers take.
#pragma once

#include "route/routed.h"
#include "write/part_writer.h"

namespace partload::write {

// Joins a shard's small buckets, and has the shards take turns, so that their parts travel at the
// same time. Each shard's rows keep their order. The result refers to `round`.
route::Round PiecesOf(const route::Round& round, const PartWriter& writer);

}  // namespace partload::write
