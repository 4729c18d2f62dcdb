// Save modes that destroy rows. They act once for a job: after the decision of its first commit, so
// that all the input is staged, and before anything else hears of that decision.
#pragma once

#include <string>

#include "job/held_job.h"

namespace partload::job {

// Gives a job that has no batch an empty one, if it needs a commit for its save mode to act.
void AddBatchForSaveMode(HeldJob& job);

// Before a decision. Checks the save mode again, and records that it is due.
void PrepareSaveMode(HeldJob& job);

// After a decision. Does what is still due; safe to repeat, and to kill. Throws kMismatch if it
// cannot tell whether custom_sql has run.
void ApplySaveMode(HeldJob& job);

// Takes the operator's word on whether custom_sql has run. False if `name` is something else.
bool AnswerSaveMode(HeldJob& job, const std::string& name, bool has_run);

}  // namespace partload::job
