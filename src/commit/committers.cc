#include "commit/committers.h"

#include "commit/attach/attach_committer.h"
#include "commit/insert/insert_committer.h"
#include "commit/move/move_committer.h"
#include "commit/replace/replace_committer.h"

namespace partload::commit {
namespace {

template <typename T>
const Committer& TheCommitter() {
  static const T committer;
  return committer;
}

}  // namespace

const Committer& CommitterFor(const Job& job) {
  if (job.method == Method::kInsert) return TheCommitter<InsertCommitter>();
  if (job.replace_partitions) return TheCommitter<ReplaceCommitter>();
  if (job.ship.restores()) return TheCommitter<MoveCommitter>();
  return TheCommitter<AttachCommitter>();
}

}  // namespace partload::commit
