#pragma once

#include "worker/staging.h"

namespace partload::worker {

// Tables in the old MergeTree(date, ...) syntax name a part by its first and last day. This moves
// those from its partition id to its `dates`.
void SplitOffDates(StagedPart& part);

// Makes parts, which wait in the replicas' detached/ folders.
class PartStaging : public Staging {
 public:
  PartStaging(const Plan& plan, const store::ShipContext& context);

  std::unique_ptr<write::Builder> NewBuilder(write::BuildContext context) override;
  uint64_t worthwhile_bytes() const override { return worthwhile_bytes_; }
  std::vector<StagedPart> Deliver(const std::vector<store::NamedPart>& parts) override;

 private:
  const uint64_t worthwhile_bytes_;
  store::Shipper shipper_;
};

}  // namespace partload::worker
