#pragma once

#include "store/part_store.h"

namespace partload::store {

// Streams parts to the node's tar, in the shell that is open there anyway.
const PartStore& TarStore();

}  // namespace partload::store
