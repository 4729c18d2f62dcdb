#include "commit/move/recovery.h"

namespace partload::commit {

MoveStep NextMoveStep(const MoveFacts& facts) {
  const MoveStep finish = facts.staged ? MoveStep::kDrop : MoveStep::kDone;
  if (facts.recorded) return finish;
  // If it has gone, somebody removed it.
  if (!facts.tried) return facts.staged ? MoveStep::kSend : MoveStep::kAsk;
  if (facts.busy) return MoveStep::kWait;
  if (facts.held) return finish;

  if (!facts.staged) {
    // Only a commit takes a part out. But a server that starts sets aside what a power cut damaged.
    const bool taken = facts.has_table && (facts.hidden || !facts.restarted);
    return taken ? MoveStep::kDone : MoveStep::kAsk;
  }
  if (!facts.replicated) return facts.restarted && facts.hidden ? MoveStep::kAsk : MoveStep::kSend;
  // A good reply means that Keeper has the part, from this statement or from an earlier one.
  if (facts.accepted) return facts.hidden && !facts.lost_parts ? MoveStep::kDrop : MoveStep::kAsk;
  return facts.deduplicates || !facts.hidden ? MoveStep::kSend : MoveStep::kAsk;
}

}  // namespace partload::commit
