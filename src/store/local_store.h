#pragma once

#include "store/part_store.h"

namespace partload::store {

// Renames or copies parts into a detached/ folder on this machine.
const PartStore& LocalStore();

}  // namespace partload::store
