// Attaches one replica's parts, each exactly once, in order.
#pragma once

#include "commit/attach/settle.h"

namespace partload::commit {

struct AttachOptions {
  bool pace = true;    // Wait for merges when a partition nears its limit of parts.
  bool fresh = false;  // The commit was decided just now, so there is nothing to settle.
};

// Returns when every part is attached and recorded so. Retries temporary faults. A part that the
// server does not show afterwards is recorded as the job's mismatch. Safe to repeat, and to kill.
void Attach(const Target& target, std::vector<journal::PartRecord>& parts, AttachOptions options);

}  // namespace partload::commit
