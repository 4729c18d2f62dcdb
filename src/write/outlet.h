// Where a router's rounds go for one table: to its sink, at once or by way of its spill.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "route/routed.h"
#include "route/spill/spill.h"

namespace partload::write {

// What the table refuses throws kBadInput.
class Outlet {
 public:
  // `table` outlives it.
  Outlet(const Table& table, std::unique_ptr<route::Spill> spill,
         std::unique_ptr<route::RoutedSink> sink)
      : table_(table), spill_(std::move(spill)), sink_(std::move(sink)) {}

  const Table& table() const { return table_; }
  const route::Spill& spill() const { return *spill_; }
  // Its errors then start with `place`.
  void SetPlace(std::string place) { place_ = std::move(place); }

  enum class Spilling { kNever, kIfItSavesParts, kAlways };
  // `last` tells whether the batch is over.
  void Take(const route::Round& round, Spilling spilling, bool last);
  void EmptySpill(bool last);
  RowCounts Counts() const { return sink_->Counts(); }

 private:
  void Explaining(const std::function<void()>& step) const;

  const Table& table_;
  const std::unique_ptr<route::Spill> spill_;
  const std::unique_ptr<route::RoutedSink> sink_;
  std::string place_;
};

}  // namespace partload::write
