// Where a stream's input comes from.
#pragma once

#include <memory>
#include <string>

#include "job/coordinator.h"

namespace partload::run {

// For each checkpoint, the runner calls Look() and Stage(), commits, then Committed() and Wait().
class Feed {
 public:
  virtual ~Feed() = default;

  // The key of its job.
  virtual std::string Key() const = 0;
  // Called once the coordinator is open, before what an earlier run left is staged.
  virtual void Start() {}
  // Returns at `deadline`, or sooner if a checkpoint is due or a signal has come.
  virtual void Wait(SteadyClock::time_point deadline);
  // Looks at the source, and returns how much waits there. With `final`, no checkpoint follows.
  virtual uint64_t Look(bool final) = 0;
  // Stages some or all of what Look() saw. Returns how much still waits.
  virtual uint64_t Stage() = 0;
  virtual void Committed(bool /*final*/) {}
  virtual bool ended() const { return false; }
};

// The coordinator outlives the result, and is not open yet.
std::unique_ptr<Feed> NewKafkaFeed(job::Coordinator& coordinator);
std::unique_ptr<Feed> NewFolderFeed(job::Coordinator& coordinator);
std::unique_ptr<Feed> NewStandardInputFeed(job::Coordinator& coordinator);

}  // namespace partload::run
