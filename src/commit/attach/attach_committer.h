#pragma once

#include "commit/committer.h"

namespace partload::commit {

// Attaches parts that wait in the table's detached/ folders.
class AttachCommitter : public Committer {
 public:
  std::vector<Check> Precheck(const Job& job, const cluster::Servers& servers,
                              const Plan& plan) const override;
  std::string Congestion(const Context& context) const override;
  std::set<std::string> Staged(const Context& context, const ReplicaParts& group) const override;
  void Prepare(const Context& context, const std::vector<journal::PartRecord>& parts,
               std::vector<Replacement>& replacements) const override;
  void Commit(const Context& context, bool fresh) const override;
  void TakeAnswer(const Context& context, journal::PartRecord record, bool attached) const override;
  std::vector<journal::PartRecord> Outcome(const Context& context) const override;
  Swept Sweep(const Context& context) const override;
};

}  // namespace partload::commit
