// The worker's side of a method: what it makes of the rows, and where that waits for the commit.
#pragma once

#include <memory>
#include <vector>

#include "model/plan.h"
#include "store/shipper.h"
#include "worker/row_watch.h"
#include "write/builder.h"

namespace partload::worker {

// For one attempt at a batch.
class Staging {
 public:
  virtual ~Staging() = default;

  // Has `watch` look at a block for what the builder's output will not show.
  virtual void Watch(const types::Block& /*block*/, RowWatch& /*watch*/) {}
  virtual std::unique_ptr<write::Builder> NewBuilder(write::BuildContext context) = 0;
  // See store::PartStore.
  virtual uint64_t worthwhile_bytes() const { return 0; }
  // Puts what its builder made where the commit will look, synced. One thread at a time calls it.
  virtual std::vector<StagedPart> Deliver(const std::vector<store::NamedPart>& parts) = 0;
};

}  // namespace partload::worker
