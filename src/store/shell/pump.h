// Runs a program while streaming to and from it, for as long as it shows signs of life.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/file.h"
#include "store/shell/node.h"

namespace partload::store {

struct PumpOptions {
  Feed feed;
  Drain drain;
  Duration silence;
  // For a program that moves the data itself: its reads and writes count as signs of life, and a
  // request to stop is obeyed.
  bool copies_files = false;
  // For a program that stays: its input is left open, and the run is over, with the status 0, once
  // this is true of what it has printed.
  std::function<bool(const RunResult&)> answered;
};

// The destructor kills the program.
class PumpedProgram {
 public:
  // The descriptors in `options` are not used.
  explicit PumpedProgram(SpawnOptions options);

  // Returns nothing if no byte moved for `silence`.
  std::optional<RunResult> Run(const PumpOptions& options);
  bool running() { return !process_->Wait(Duration(0)); }

 private:
  File in_;
  File out_;
  File err_;
  std::unique_ptr<Process> process_;
};

// A feed of these bytes.
Feed FeedOf(std::string bytes);

}  // namespace partload::store
