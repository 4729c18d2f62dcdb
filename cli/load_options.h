// The flags that describe a job, in groups that commands share. The setters write into the job,
// which must outlive them.
#pragma once

#include <string>
#include <vector>

#include "cli/command.h"
#include "model/job.h"

namespace partload::cli {

OptionGroup ServerGroup(Job& job);
OptionGroup InputGroup(Job& job);
OptionGroup CopyGroup(Job& job);
OptionGroup ResourceGroup(Job& job);
OptionGroup CommitGroup(Job& job);
Option StateDirOption(Job& job);
Option TableOption(Job& job);

// All of those: the flags of `load`.
std::vector<OptionGroup> LoadGroups(Job& job);

// Takes DB.TABLE or TABLE; either name may be in backticks. Throws kUsage.
void SetTable(Job& job, const std::string& name);

// Call it after parsing: fills in the default host, and the SSH password from its variable.
void ApplyDefaults(Job& job);

// Throws kUsage.
uint64_t ParseNumber(const std::string& text, uint64_t least, uint64_t most);

}  // namespace partload::cli
