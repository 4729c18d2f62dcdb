#pragma once

#include "store/part_store.h"

namespace partload::store {

// Streams parts to the node's tar, in the shell that is open there anyway.
const PartStore& TarStore();
// The same, in a shell that the command of --exec has opened.
const PartStore& ExecStore();

}  // namespace partload::store
