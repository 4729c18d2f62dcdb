// The precheck of --copy-method restore.
#pragma once

#include "store/part_store.h"

namespace partload::store {

// Refuses a table that cannot be loaded exactly once this way. Otherwise restores an empty backup
// into a staging table, sees that the table takes partitions from that one, and drops it.
Finding TryRestoring(const StoreCheck& check);

}  // namespace partload::store
