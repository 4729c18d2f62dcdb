#include "worker/part_staging.h"

#include <algorithm>
#include <functional>

#include "store/stores.h"

namespace partload::worker {

void SplitOffDates(StagedPart& part) {
  constexpr size_t kMonthDigits = 6;
  if (part.partition_id.find('_') == std::string::npos) return;
  part.dates = part.partition_id;
  part.partition_id.resize(kMonthDigits);
}

PartStaging::PartStaging(const Plan& plan, const store::ShipContext& context)
    : worthwhile_bytes_(store::StoresNamed(context.nodes.options()).front()->worthwhile_bytes()),
      shipper_(plan, context) {}

std::unique_ptr<write::Builder> PartStaging::NewBuilder(write::BuildContext context) {
  context.sender = std::bind_front(&store::Shipper::SendAsWritten, &shipper_);
  return write::NewPartBuilder(std::move(context));
}

std::vector<StagedPart> PartStaging::Deliver(const std::vector<store::NamedPart>& parts) {
  std::vector<StagedPart> staged = shipper_.Ship(parts);
  std::ranges::for_each(staged, SplitOffDates);
  return staged;
}

}  // namespace partload::worker
