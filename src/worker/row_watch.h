// Finds out about a batch's rows what the user should be told, as they pass to the builder.
#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "engine/engine.h"
#include "model/manifest.h"
#include "model/plan.h"
#include "route/scratch_database.h"
#include "types/block.h"

namespace partload::worker {

class RowWatch {
 public:
  RowWatch(const Plan& plan, const engine::Engine& engine) : plan_(plan), engine_(engine) {}

  // One thread at a time calls each of these.
  void FindExpiry(const types::Block& block);
  void FindDefaulted(const types::Block& block);
  void See(const std::vector<BuiltPart>& parts);

  // As in Manifest. Without parts to read it from, the expiry is that of the first block.
  int64_t first_expiry() const { return first_expiry_; }
  std::vector<std::string> defaulted() const { return {defaulted_.begin(), defaulted_.end()}; }

 private:
  // The one row of `SELECT values` over the block, of which only `columns` are read.
  std::vector<std::string> Aggregate(const types::Block& block, const route::Names& columns,
                                     const std::vector<std::string>& values);

  const Plan& plan_;
  const engine::Engine& engine_;
  std::optional<route::ScratchDatabase> scratch_;
  std::atomic<int64_t> first_expiry_ = 0;
  route::Names defaulted_;
};

}  // namespace partload::worker
