// What staging one batch produced.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace partload {

// A manifest with parts of only the job's own table is stored as version 1.
constexpr int kManifestVersion = 2;

// Every row that was read is in exactly one of the other counts.
struct RowCounts {
  uint64_t read = 0;
  uint64_t staged = 0;          // In parts; a part that goes to several replicas counts once.
  uint64_t rejected = 0;        // Bad rows, within --max-errors.
  uint64_t filtered = 0;        // Left out by --where, or by a job file's transform.
  uint64_t collapsed = 0;       // Merged away by the table's engine, as an INSERT would do.
  uint64_t expired = 0;         // Dropped by the table's TTL.
  uint64_t rounded_values = 0;  // Not rows: the values that --round changed.
  uint64_t fed = 0;             // Not rows that were read: those in the parts of views' tables.

  RowCounts& operator+=(const RowCounts& other);
  bool AddsUp() const { return read == staged + rejected + filtered + collapsed + expired; }
};

// A finished part on the loading machine. With the insert method, a file of blocks.
struct BuiltPart {
  std::string path;
  int shard = 1;
  std::string partition_id;
  uint64_t rows = 0;
  uint64_t bytes = 0;
  std::string uuid;   // As in system.parts, if it was built with one.
  std::string table;  // The key of its table in the plan.
  // Its files went to its shard as they were written, and `path` is only its name on the way.
  bool sent = false;
};

// A part that waits, verified and synced, in one replica's detached/. With the insert method, a
// file that waits in the plan's spool folder.
struct StagedPart {
  std::string name;  // See StagedName.
  int shard = 1;
  int replica = 0;     // An index into the shard's replicas.
  bool extra = false;  // Another replica's copy of a part that is already listed.
  std::string partition_id;
  uint64_t rows = 0;
  uint64_t bytes = 0;
  std::string uuid;
  std::string checksum;       // A fingerprint of its files' names, sizes and CRCs.
  std::string dates;          // In the old MergeTree(date, ...) syntax, how its name starts.
  std::string table;          // The key of its table in the plan.
  std::string staging_table;  // With --copy-method restore, where it waits instead.
};

struct Manifest {
  std::string job_id;
  std::string table;  // The local table, as db.name.
  uint64_t batch = 0;
  uint64_t attempt = 0;
  RowCounts rows;
  std::vector<StagedPart> parts;  // In input order within each shard.
  uint64_t memory_percent = 0;    // Of the memory for rows, what the batch's took; 0 if unknown.
  // When the table's TTL removes the first of its rows, in Unix seconds; 0 if that is not known.
  int64_t first_expiry = 0;
  // Only from a rehearsal: the target's columns in which some row took the DEFAULT expression.
  std::vector<std::string> defaulted;
};

// A staged part's directory: partload-<job>-<batch>-<attempt>-<part>. It has no underscore, so
// that ClickHouse cannot take it for a part's name and nobody's ATTACH PARTITION picks it up.
// Helper directories add "-<word>".
struct StagedName {
  std::string job_id;
  uint64_t batch = 0;
  uint64_t attempt = 0;
  uint64_t part = 0;

  std::string ToString() const;
  // Accepts helper directories too. Nothing for a name that is not ours.
  static std::optional<StagedName> Parse(std::string_view name);
};

}  // namespace partload
