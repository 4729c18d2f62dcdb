#pragma once

#include "worker/staging.h"

namespace partload::worker {

// Makes files of routed blocks, which wait in the spool folder.
class InsertStaging : public Staging {
 public:
  explicit InsertStaging(const Plan& plan) : plan_(plan) {}

  std::unique_ptr<write::Builder> NewBuilder(write::BuildContext context) const override;
  std::vector<StagedPart> Deliver(const std::vector<store::NamedPart>& parts) override;

 private:
  const Plan& plan_;
};

}  // namespace partload::worker
