#pragma once

#include "journal/sqlite.h"

namespace partload::journal {

constexpr int kJournalVersion = 1;

// Makes the journal's tables in a new database. Throws if a later release wrote it.
void PrepareSchema(Database& database);

}  // namespace partload::journal
