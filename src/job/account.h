// A job's account: what it read, and where every row went.
#pragma once

#include <string>

#include "job/events.h"
#include "journal/job_log.h"

namespace partload::job {

// Fills in the summary's counts from the journal.
void Account(const journal::JobLog& log, Summary& summary);

// Throws kMismatch unless rows read = attached + rejected + filtered + collapsed + expired, and the
// servers showed every part.
void CheckAccount(const journal::JobRecord& record, const Summary& summary);

// For the user, after a failure: what a job that has begun to commit has done to the table.
std::string StateOfTable(const journal::JobRecord& record, uint64_t rows_attached);

// How much of its unfinished inputs the job need not read again.
uint64_t StagedInputBytes(const journal::JobLog& log);

}  // namespace partload::job
