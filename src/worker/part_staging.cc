#include "worker/part_staging.h"

#include <algorithm>
#include <functional>

namespace partload::worker {

void SplitOffDates(StagedPart& part) {
  constexpr size_t kMonthDigits = 6;
  if (part.partition_id.find('_') == std::string::npos) return;
  part.dates = part.partition_id;
  part.partition_id.resize(kMonthDigits);
}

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
