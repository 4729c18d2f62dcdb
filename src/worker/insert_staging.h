#pragma once

#include "worker/staging.h"

namespace partload::worker {

// Makes files of routed blocks, which wait in the spool folder.
class InsertStaging : public Staging {
 public:
  explicit InsertStaging(const Plan& plan) : plan_(plan) {}

  void Watch(const types::Block& block, RowWatch& watch) override;
  std::unique_ptr<write::Builder> NewBuilder(write::BuildContext context) override;
  std::vector<StagedPart> Deliver(const std::vector<store::NamedPart>& parts) override;

 private:
  const Plan& plan_;
  bool seen_block_ = false;
};

}  // namespace partload::worker
