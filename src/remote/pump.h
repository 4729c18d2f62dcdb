// Runs a program while streaming to and from it, for as long as it shows signs of life.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "remote/node.h"

namespace partload::remote {

struct PumpOptions {
  std::vector<std::string> argv;
  std::map<std::string, std::string> env;
  Feed feed;
  Drain drain;
  Duration silence;
  // For a program that moves the data itself: its reads and writes count as signs of life, and a
  // request to stop is obeyed.
  bool copies_files = false;
};

// Returns nothing, having killed the program, if no byte moved for `silence`.
std::optional<RunResult> Pump(const PumpOptions& options);

// A feed of these bytes.
Feed FeedOf(std::string bytes);

}  // namespace partload::remote
