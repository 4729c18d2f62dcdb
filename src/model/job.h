// One load of some input into one table, as flags or a job file describe it.
#pragma once

#include <string>
#include <vector>

#include "model/options.h"
#include "model/plan.h"

namespace partload {

struct StreamOptions {
  bool follow = false;  // Go on reading what arrives, and commit at each checkpoint.
  Duration checkpoint_interval = std::chrono::seconds(10);
  Duration settle = std::chrono::seconds(5);  // How long a file must rest before it is read.
  std::string metrics_address;                // [HOST:]PORT, for Prometheus.
};

// What a job does about the rows that its table has already.
enum class SaveMode {
  kAppend,
  kRequireEmpty,
  kTruncate,   // When all the input is staged, before the first new row appears.
  kCustomSql,  // At that same moment.
  kNewTable,   // They went with the table, which was made anew for this job.
};

// What a job file's sink says about the cluster.
struct SinkOptions {
  std::string sharding_key;  // A column. It routes only if the table's key is random or absent.
  bool split_mode = false;   // The table must be a Distributed one.
  bool ssh_passwords_required = false;  // Every node that gets parts must have one.
  std::string time_zone;                // What the job file takes the server's to be.
  std::vector<std::string> upsert_key;  // The table must keep one row for each value of these.
  SaveMode save_mode = SaveMode::kAppend;
  std::string custom_sql;  // Holds no secret. Empty if it has run before the job.

  bool destroys() const {
    return save_mode != SaveMode::kAppend && save_mode != SaveMode::kRequireEmpty;
  }
};

struct Job {
  std::string database;  // Empty for the user's current database.
  std::string table;
  std::vector<std::string> inputs;  // Files, globs, folders, URLs or "-"; none with a query.
  Method method = Method::kParts;
  ServerOptions server;
  ReadOptions read;
  BuildOptions build;
  ShipOptions ship;
  Patience patience;
  Secrets secrets;
  StreamOptions stream;
  SinkOptions sink;
  CreateOptions create;  // Not stored: a job that is resumed has its table.

  int threads = 0;            // 0: what the machine or its cgroup allows.
  uint64_t memory_bytes = 0;  // 0: 2 GiB, or less in a smaller cgroup.
  uint64_t batch_bytes = 0;   // 0: what fills a worker's spill, or else its share of memory.
  int64_t spill_limit = -1;   // The most that a batch may put on the temp disk; -1: the default.
  std::string temp_dir;
  std::string state_dir;
  std::string master;  // Spark's URL. If set, threads and memory are for each of its tasks.

  std::string ledger_table;
  bool again = false;
  uint64_t commit_every_bytes = 0;
  bool replace_partitions = false;
  bool allow_shrink = false;
  bool ignore_views = false;
  bool dry_run = false;
  std::string name;  // From --job-id. A job of this name loads into the table once.
  std::map<std::string, bool> answers;  // The operator's: whether each of these parts is attached.

  bool uses_store() const { return TraitsOf(method).uses_store; }
  bool restores() const { return uses_store() && ship.restores(); }
  // Whether it loads files that other jobs have loaded.
  bool loads_regardless() const { return again || replace_partitions || sink.destroys(); }
};

}  // namespace partload
