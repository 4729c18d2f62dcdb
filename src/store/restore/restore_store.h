// --copy-method restore: the server fetches the parts itself, into staging tables.
#pragma once

#include "store/part_store.h"

namespace partload::store {

const PartStore& RestoreStore();

}  // namespace partload::store
