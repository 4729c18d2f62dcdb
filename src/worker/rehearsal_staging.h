// Staging for a rehearsal, which builds the parts of a load only to look at them. They stay on this
// machine, in the plan's spool folder.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "worker/staging.h"

namespace partload::worker {

// Where the parts of a rehearsal's manifest are.
std::vector<BuiltPart> RehearsedParts(const Plan& plan, const std::vector<StagedPart>& parts);

class RehearsalStaging : public Staging {
 public:
  explicit RehearsalStaging(const Plan& plan) : plan_(plan) {}

  void Watch(const types::Block& block, RowWatch& watch) override;
  std::unique_ptr<write::Builder> NewBuilder(write::BuildContext context) override;
  std::vector<StagedPart> Deliver(const std::vector<store::NamedPart>& parts) override;

 private:
  const Plan& plan_;
};

}  // namespace partload::worker
