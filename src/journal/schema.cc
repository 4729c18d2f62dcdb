#include "journal/schema.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"

namespace partload::journal {
namespace {

// Columns called request, plan, counts, input, slice, batch, manifest and part hold model/json.h's
// JSON. Times are Unix seconds.
constexpr std::string_view kSchema = R"(
-- The ids of one table's replicas. Seeing any of them again means the same table.
CREATE TABLE table_ids (tbl INTEGER NOT NULL, id TEXT NOT NULL, PRIMARY KEY (tbl, id));

CREATE TABLE jobs (
  id TEXT PRIMARY KEY, tbl INTEGER NOT NULL,
  key TEXT NOT NULL,    -- Equal for runs of the same command.
  state TEXT NOT NULL,  -- staging, committing, loaded or aborted.
  request TEXT NOT NULL, plan TEXT NOT NULL,
  counts TEXT NOT NULL DEFAULT '{}',  -- Of finished commits.
  commits INTEGER NOT NULL DEFAULT 0,
  last_batch INTEGER NOT NULL DEFAULT 0,
  mismatch TEXT NOT NULL DEFAULT '',
  created INTEGER NOT NULL, updated INTEGER NOT NULL);
CREATE INDEX jobs_by_key ON jobs (key);

-- A file is claimed, then started once a batch holds some of it, then loaded.
CREATE TABLE files (
  seq INTEGER PRIMARY KEY, tbl INTEGER NOT NULL, name TEXT NOT NULL, job TEXT NOT NULL,
  input TEXT NOT NULL, state TEXT NOT NULL);
CREATE INDEX files_by_name ON files (tbl, name);
CREATE INDEX files_by_job ON files (job, state);

-- The last committed slice of each input that has more to come.
CREATE TABLE positions (
  job TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE, name TEXT NOT NULL, slice TEXT NOT NULL,
  PRIMARY KEY (job, name));

-- What finished commits attached.
CREATE TABLE totals (
  job TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE, shard INTEGER NOT NULL,
  partition_id TEXT NOT NULL, row_count INTEGER NOT NULL, parts INTEGER NOT NULL,
  bytes INTEGER NOT NULL, PRIMARY KEY (job, shard, partition_id));

-- The other tables describe the next commit only, and are emptied when it finishes.
CREATE TABLE batches (
  job TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE, number INTEGER NOT NULL,
  batch TEXT NOT NULL, attempts INTEGER NOT NULL DEFAULT 0, manifest TEXT,
  PRIMARY KEY (job, number));

CREATE TABLE parts (
  job TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE, seq INTEGER NOT NULL, part TEXT NOT NULL,
  state INTEGER NOT NULL DEFAULT 0, n INTEGER NOT NULL DEFAULT 0,
  doubted INTEGER NOT NULL DEFAULT 0, sent INTEGER NOT NULL DEFAULT 0,
  dedup_clock INTEGER NOT NULL DEFAULT 0, last_block INTEGER NOT NULL DEFAULT -1,
  PRIMARY KEY (job, seq));

CREATE TABLE notes (
  job TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE, name TEXT NOT NULL, value TEXT NOT NULL,
  PRIMARY KEY (job, name))
)";

// As `totals`, for the tables that views feed, by their keys. Earlier releases have no use for it
// and pass over it, so it needs no new version.
constexpr char kFedTotals[] = R"(
CREATE TABLE IF NOT EXISTS fed_totals (
  job TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE, shard INTEGER NOT NULL,
  partition_id TEXT NOT NULL, row_count INTEGER NOT NULL, parts INTEGER NOT NULL,
  bytes INTEGER NOT NULL, table_key TEXT NOT NULL,
  PRIMARY KEY (job, table_key, shard, partition_id)))";

int64_t VersionOf(Database& database) { return database.Run("PRAGMA user_version")[0][0].number(); }

}  // namespace

void PrepareSchema(Database& database) {
  if (VersionOf(database) == 0) {
    database.Transaction([&] {
      if (VersionOf(database) != 0) return;
      for (const std::string& statement : Split(kSchema, ';')) database.Run(statement);
      database.Run(fmt::format("PRAGMA user_version = {}", kJournalVersion));
    });
  }
  if (const int64_t version = VersionOf(database); version > kJournalVersion) {
    throw Error(ErrorKind::kOther,
                fmt::format("the journal has format version {}; this partload reads up to {}",
                            version, kJournalVersion),
                "upgrade partload");
  }
  database.Run(kFedTotals);
}

}  // namespace partload::journal
