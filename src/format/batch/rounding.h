// The end of --round's count, which the readers keep for each row.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "types/block.h"

namespace partload::format {

// Adds up the column types::kRoundedField, and passes the blocks on without it.
class RoundingCounter : public types::BlockSink {
 public:
  explicit RoundingCounter(types::BlockSink& sink) : sink_(sink) {}

  void Append(const types::Block& block) override;
  uint64_t values() const { return values_; }

 private:
  types::BlockSink& sink_;
  uint64_t values_ = 0;
  std::string native_;
};

}  // namespace partload::format
