#include "commit/attach/recovery.h"

namespace partload::commit {

Step NextStep(const PartFacts& facts) {
  const int directories =
      int{facts.staged} + int{facts.named} + int{facts.attaching} + int{facts.set_aside};
  // One directory moves between these names, so a second is somebody's copy.
  if (directories > 1) return Step::kAsk;

  if (facts.replicated && facts.state == journal::PartState::kAttached) {
    if (directories == 0) return Step::kDone;
    // After a success, a directory remains only if the server took it for a duplicate.
    if (facts.held) return Step::kDiscard;
    return facts.deduplicates ? Step::kRetract : Step::kAsk;
  }

  if (facts.named) return Step::kFence;
  // A running ATTACH may yet give the directory back.
  if (facts.running) return Step::kWait;
  if (facts.attaching || facts.set_aside) return Step::kFence;
  // Until then the replica may show a part that Keeper lacks, and a repeat would double it.
  if (facts.checking) return Step::kWait;
  if (facts.staged) {
    return facts.replicated && facts.doubted && !facts.deduplicates ? Step::kSearch : Step::kAttach;
  }

  // It is gone. If we never gave it a name that ClickHouse reads, somebody removed it.
  if (facts.state == journal::PartState::kStaged) return Step::kAsk;
  // Moving the directory is a plain MergeTree's commit. A Replicated one commits later, in Keeper.
  if (!facts.replicated) {
    return facts.kept || facts.state == journal::PartState::kAttached ? Step::kDone : Step::kAsk;
  }
  if (facts.held) return Step::kDone;
  return facts.kept && facts.deduplicates ? Step::kRestore : Step::kSearch;
}

}  // namespace partload::commit
