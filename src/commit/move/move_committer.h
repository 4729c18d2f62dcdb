#pragma once

#include "commit/attach/attach_committer.h"

namespace partload::commit {

// --copy-method restore: moves parts that wait in staging tables. It needs no shell. What may be
// committed, and how fast, is as for parts that are attached.
class MoveCommitter : public AttachCommitter {
 public:
  std::set<std::string> Staged(const Context& context, const ReplicaParts& group) const override;
  void Commit(const Context& context, bool fresh) const override;
  void TakeAnswer(const Context& context, journal::PartRecord record, bool attached) const override;
  std::vector<journal::PartRecord> Outcome(const Context& context) const override;
  Swept Sweep(const Context& context) const override;
};

}  // namespace partload::commit
