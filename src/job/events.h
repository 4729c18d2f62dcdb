// What a job tells its user. Text and JSON are both rendered from these.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/units.h"
#include "commit/committer.h"
#include "model/check.h"
#include "model/manifest.h"
#include "model/plan.h"
#include "store/part_store.h"

namespace partload::job {

// What is about to be done, or with --dry-run what would be.
struct Outline {
  std::string job_id;  // Empty in a dry run.
  uint64_t bytes = 0;
  std::vector<std::string> labels;  // Of the files.
  int workers = 1;
  uint64_t estimated_parts = 0;  // 0 without a sample.
  bool resumed = false;
  // How this run gets parts to each destination, by shard and replica. Empty if it inserts.
  std::map<std::pair<int, int>, const store::PartStore*> stores;
};

struct Progress {
  enum class Phase { kStage, kCommit };

  Phase phase = Phase::kStage;
  uint64_t rows_read = 0;  // By this run.
  uint64_t bytes_read = 0;
  uint64_t bytes_total = 0;  // That this run has to read; 0 if unknown.
  uint64_t rows_spilled = 0;
  uint64_t rows_unspilled = 0;  // Read back, to be written as parts.
  uint64_t parts_built = 0;
  uint64_t parts_staged = 0;
  uint64_t parts_attached = 0;  // Of the commit under way.
  uint64_t parts_to_attach = 0;
  std::string waiting_on;  // The stage that holds the others up.
};

// Any thread may call it, but only one at a time.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void OnChecks(const std::vector<Check>& checks) = 0;
  virtual void OnPlan(const Plan& plan, const Outline& outline) = 0;
  virtual void OnProgress(const Progress& progress) = 0;
  virtual void OnNote(const std::string& message) = 0;  // Such as what was detected.
  virtual void OnWarning(const std::string& message) = 0;
};

struct ShardTotal {
  int shard = 1;
  uint64_t rows = 0;
  uint64_t parts = 0;
  uint64_t bytes = 0;
};

// What a job has put into a table that views feed.
struct FedTotal {
  std::string table;  // See FedTable::label.
  uint64_t rows = 0;
  uint64_t parts = 0;
  uint64_t bytes = 0;
};

// Summed across workers, but for `commit`, which is wall-clock time.
struct StageTimes {
  Duration read{0};
  Duration build{0};
  Duration ship{0};
  Duration commit{0};
};

// Counts are the whole job's, earlier runs included.
struct Summary {
  std::string job_id;  // Empty if no job was needed, or none is left.
  std::string table;
  Method method = Method::kParts;
  bool dry_run = false;
  bool already_loaded = false;  // There was nothing new.
  uint64_t files = 0;           // That this run took on.
  uint64_t files_skipped = 0;   // Loaded before.
  uint64_t files_busy = 0;      // Left to another process.
  RowCounts rows;               // Of finished commits.
  uint64_t rows_attached = 0;
  std::vector<ShardTotal> shards;
  std::vector<FedTotal> fed;
  std::vector<commit::Replacement> replacements;
  std::string creation;     // The statements that --create ran, or in a dry run would run.
  std::string rejects_dir;  // If rows were rejected.
  Duration elapsed{0};
  uint64_t rows_read_now = 0;  // By this run, for the rate.
  StageTimes times;

  std::optional<Error> error;
  std::string state;  // After an error: what state the table is in.
};

}  // namespace partload::job
