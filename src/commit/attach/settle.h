// Learns what became of attempts whose outcome is not known, by following recovery.h.
#pragma once

#include <span>

#include "commit/attach/server.h"

namespace partload::commit {

// Afterwards each part is either kAttached, and recorded so, or waits under its staged name with no
// request able to take it. Returns the parts that it found to be attached. Throws kMismatch where
// only the operator can say. Safe to repeat, and to kill.
std::vector<journal::PartRecord> Settle(const Target& target, std::span<journal::PartRecord> parts);

// Takes back the attach names that `parts` still have, so that nobody's ATTACH PARTITION finds
// them. Needs no server.
void FenceNamed(const Target& target, std::span<const journal::PartRecord> parts);

}  // namespace partload::commit
