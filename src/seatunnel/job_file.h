// A SeaTunnel job file, as the jobs that `partload load` would make.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "seatunnel/load.h"
#include "seatunnel/variables.h"

namespace partload::seatunnel {

constexpr size_t kLargestJobFile = 4 << 20;

struct JobFile {
  std::vector<Load> loads;            // One for each way from a source's table to a sink.
  std::vector<std::string> warnings;  // Each starts with `name`:line:column.
};

// Opens no connection. `name` is for messages. Throws kUsage with a line for each problem, which
// starts with `name`:line:column.
JobFile ParseJobFile(std::string_view text, const std::string& name, const Variables& variables);

}  // namespace partload::seatunnel
