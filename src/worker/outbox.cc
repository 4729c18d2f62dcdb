#include "worker/outbox.h"

#include <algorithm>
#include <utility>

#include "base/failpoint.h"

namespace partload::worker {
namespace {

// Handovers that may wait for the shipper, which bounds the temp folder.
constexpr size_t kShipQueueLength = 8;
// So many parts are worth a delivery, however small they are.
constexpr size_t kWorthwhileParts = 1000;

}  // namespace

Outbox::Outbox(Staging& staging, StagedName last_name, Meter& meter)
    : staging_(staging),
      name_(std::move(last_name)),
      meter_(meter),
      queue_(kShipQueueLength),
      shipped_(std::async(std::launch::async, [this] { return Run(); })) {}

Outbox::~Outbox() {
  abandoned_ = true;
  queue_.Close();
}

void Outbox::Add(std::vector<BuiltPart> parts) {
  meter_.Update([&](StageProgress& progress) { progress.parts_built += parts.size(); });
  Failpoint("stage.built");
  meter_.Enter("ship");
  if (!queue_.Push(std::move(parts))) shipped_.get();
  meter_.Enter("build");
}

std::vector<StagedPart> Outbox::Finish() {
  meter_.Enter("ship");
  queue_.Close();
  return shipped_.get();
}

void Outbox::Deliver(std::vector<BuiltPart> parts, std::vector<StagedPart>& staged) {
  if (parts.empty() || abandoned_) return;
  const SteadyClock::time_point start = SteadyClock::now();
  std::vector<store::NamedPart> parcels;
  parcels.reserve(parts.size());
  for (BuiltPart& part : parts) {
    ++name_.part;
    parcels.push_back({std::move(part), name_.ToString()});
  }
  std::ranges::move(staging_.Deliver(parcels), std::back_inserter(staged));
  meter_.Ship(parcels.size(), Since(start));
}

std::vector<StagedPart> Outbox::Run() {
  std::vector<StagedPart> staged;
  try {
    // What has piled up goes together: in fewer deliveries, and to several shards at once.
    std::vector<BuiltPart> parts;
    for (auto waiting = queue_.PopAll(); !waiting.empty(); waiting = queue_.PopAll()) {
      for (std::vector<BuiltPart>& each : waiting)
        std::ranges::move(each, std::back_inserter(parts));
      uint64_t bytes = 0;
      for (const BuiltPart& part : parts) bytes += part.bytes;
      if (bytes >= staging_.worthwhile_bytes() || parts.size() >= kWorthwhileParts)
        Deliver(std::exchange(parts, {}), staged);
    }
    Deliver(std::move(parts), staged);
  } catch (...) {
    queue_.Close();
    throw;
  }
  return staged;
}

}  // namespace partload::worker
