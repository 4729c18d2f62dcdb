// The commit of the insert method: sends one replica's spooled files, each exactly once, in order.
#pragma once

#include "commit/context.h"

namespace partload::commit {

// An INSERT that fails after it began may have taken effect. It is repeated only while the table
// remembers its token; otherwise this throws kMismatch for the operator to settle.
void SendAll(const Context& context, ReplicaParts& group);

}  // namespace partload::commit
