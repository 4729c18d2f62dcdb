#pragma once

#include <atomic>
#include <future>
#include <vector>

#include "base/queue.h"
#include "worker/meter.h"
#include "worker/staging.h"

namespace partload::worker {

// Ships parts on a thread of its own while the next ones are built.
class Outbox {
 public:
  // The parts' names count on from `last_name`. The references outlive it.
  Outbox(Staging& staging, StagedName last_name, Meter& meter);
  // Ships no more than is under way.
  ~Outbox();

  // Both wait, and throw the failure of a delivery.
  void Add(std::vector<BuiltPart> parts);
  std::vector<StagedPart> Finish();

 private:
  void Deliver(std::vector<BuiltPart> parts, std::vector<StagedPart>& staged);
  std::vector<StagedPart> Run();

  Staging& staging_;
  StagedName name_;
  Meter& meter_;
  std::atomic<bool> abandoned_ = false;
  Queue<std::vector<BuiltPart>> queue_;
  std::future<std::vector<StagedPart>> shipped_;
};

}  // namespace partload::worker
