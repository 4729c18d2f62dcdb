#pragma once

#include "cli/command.h"
#include "cli/output.h"
#include "model/job.h"

namespace partload::cli {

Command LoadCommand();
Command WorkerCommand();

// What the flags of a command that runs a job fill in.
struct Invocation {
  Job job;
  OutputOptions output;
};

// Sets the table and the inputs from DB.TABLE INPUT..., and applies the defaults. Throws kUsage.
void TakeArguments(Job& job, const std::vector<std::string>& arguments, bool input_is_optional);

// Runs the job to its end, prints what happens, and returns the exit code.
int RunJob(const Job& job, OutputOptions output);

}  // namespace partload::cli
