#include "write/outlet.h"

#include "route/scratch_database.h"

namespace partload::write {

void Outlet::Take(const route::Round& round, Spilling spilling, bool last) {
  Explaining([&] {
    const bool spills = spilling == Spilling::kAlways ||
                        (spilling == Spilling::kIfItSavesParts && sink_->WouldSplit(round));
    spills ? spill_->Add(round) : sink_->TakeRound(round, last);
  });
}

void Outlet::EmptySpill(bool last) {
  if (spill_->empty()) return;
  Explaining(
      [&] { spill_->Drain([&](const route::Round& round) { sink_->TakeRound(round, last); }); });
}

void Outlet::Explaining(const std::function<void()>& step) const {
  try {
    step();
  } catch (const Error& error) {
    if (place_.empty()) throw route::RowError(error, table_);
    throw route::RowError(error, table_).Within(place_);
  }
}

}  // namespace partload::write
