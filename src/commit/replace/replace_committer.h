#pragma once

#include "commit/attach/attach_committer.h"

namespace partload::commit {

// --replace-partitions: attaches the parts to a staging table, whose partitions then replace the
// target's.
class ReplaceCommitter : public AttachCommitter {
 public:
  std::vector<Check> Precheck(const Job& job, const cluster::Servers& servers,
                              const Plan& plan) const override;
  void Prepare(const Context& context, const std::vector<journal::PartRecord>& parts,
               std::vector<Replacement>& replacements) const override;
  void Commit(const Context& context, bool fresh) const override;
  std::vector<journal::PartRecord> Outcome(const Context& context) const override;
  std::set<std::string> Staged(const Context& context, const ReplicaParts& group) const override;
  void TakeAnswer(const Context& context, journal::PartRecord record, bool attached) const override;
  Swept Sweep(const Context& context) const override;
  void Withdraw(const Context& context) const override;
};

}  // namespace partload::commit
