// For commands that go on with a job of the journal: its stored request, with flags laid over it.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cli/load_command.h"
#include "journal/journal.h"

namespace partload::cli {

class StoredJob : public Invocation {
 public:
  // How to reach the cluster, and how to print. With `resources`, also this machine's share.
  std::vector<OptionGroup> Groups(std::vector<Option> own, bool resources);

  // Both come after parsing. A job that the journal lacks has only the flags, the variables and
  // the config file.
  Job Over(const journal::JobRecord& record);
  Job Alone();

 private:
  std::vector<std::function<void()>> given_;
  // From the config file. A job of the journal has its own values for these.
  std::vector<std::function<void()>> defaults_;
};

// Throws kUsage unless there is exactly one.
const std::string& OneJob(const std::vector<std::string>& arguments);

}  // namespace partload::cli
