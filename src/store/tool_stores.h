// Stores that have a program on this machine copy the files, over our SSH connection.
#pragma once

#include "store/part_store.h"

namespace partload::store {

const PartStore& ScpStore();
const PartStore& RsyncStore();

}  // namespace partload::store
