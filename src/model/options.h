// What the user asks of each stage. These travel in the plan, so they hold no secret.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/units.h"
#include "model/table.h"

namespace partload {

struct ServerOptions {
  std::vector<std::string> hosts;  // HOST or HOST:PORT, tried in order.
  std::string user = "default";
  bool secure = false;
  std::string ca_file;
};

// One step of a job file's `transform` block.
struct Transform {
  std::string kind;                 // "include", "exclude", "sql", "to_zone" or "from_zone".
  std::vector<std::string> fields;  // To include or to exclude.
  std::vector<std::string> names;   // The included fields' new names.
  std::string query;                // In SeaTunnel's SQL; or the zone.
};

// From --compute COLUMN=EXPR.
struct Computed {
  std::string column;
  std::string expression;  // ClickHouse SQL over the input's columns.

  bool operator==(const Computed&) const = default;
};

// An input's column as expressions see it, in the field types::kCopyPrefix and its name.
struct ColumnCopy {
  std::string type;
  bool only = false;  // The table does not get the column itself.
};

// Which of a folder's files are read.
struct FileFilter {
  std::string pattern;  // A regular expression for the whole name, or the whole path.
  std::string suffix;
  bool recursive = true;
};

// For an input kafka://SERVERS/TOPICS. The client's properties are in Secrets::source, each
// under "kafka." and its name.
struct KafkaOptions {
  bool pattern = false;  // TOPICS is a regular expression, not a list.
  std::string group = "partload";
  bool commit_offsets = true;  // Tell the group how far the table is, for monitoring.
  // Where a partition starts if the journal has no position for it: "group_offsets", "earliest",
  // "latest", "timestamp" or "specific_offsets".
  std::string start = "earliest";
  int64_t start_timestamp_ms = 0;
  int64_t end_timestamp_ms = 0;                   // 0 means none.
  std::map<std::string, uint64_t> start_offsets;  // By TOPIC-PARTITION.
  bool whole_message = false;                     // A message is the one column `content`.
  bool skip_lost = false;  // Go on after retention has deleted messages that were never loaded.
};

// An empty field means "detect it".
struct ReadOptions {
  std::string format;  // ClickHouse's name for it.
  std::string delimiter;
  std::string encoding;
  std::string header;              // "yes" or "no".
  std::string escape;              // How a quote is written inside quotes: "double" or "backslash".
  std::string decimal;             // The decimal mark: "." or ",".
  int64_t skip_lines = -1;         // Lines above the header or the data; -1 means "detect it".
  std::vector<std::string> nulls;  // Spellings of NULL, in every column.
  std::string date_format;
  std::vector<std::string> columns;  // The input's columns, in order; "-" skips one.
  bool skip_unknown_columns = false;
  bool keep_empty_rows = false;  // Bare delimiters are a row, as they are for INSERT.
  Settings settings;             // For the engine.
  uint64_t max_errors = 0;
  std::string rejects_dir;
  std::string split_by;  // The column of a query's result whose ranges are read side by side.

  bool round = false;  // Digits beyond a column's scale are rounded off, and not refused.
  std::vector<Computed> computed;
  std::string where;
  // The input's columns that those two name, with the types that a survey found.
  std::vector<ColumnDef> input_columns;
  // By column, how the expressions want it read. The readers are told so by format/ itself, and it
  // is never stored.
  std::map<std::string, ColumnCopy> copies;

  bool has_expressions() const { return !computed.empty() || !where.empty(); }

  // From job files.
  bool ragged_rows = false;      // Short text rows end in NULLs; surplus fields are dropped.
  bool blank_is_null = false;    // So is an unquoted text field of white space only, or of nothing.
  bool zero_dates_null = false;  // MySQL's 0000-00-00 is NULL, and not an error.
  bool path_columns = true;      // Folders named key=value give columns.
  std::vector<ColumnDef> schema;  // The source's own columns, where it declares them.
  std::vector<Transform> transforms;
  FileFilter files;
  KafkaOptions kafka;
};

// The shape of a table that is to be created. The keys are ClickHouse SQL.
struct CreateOptions {
  bool enabled = false;  // Whether a load creates its table, if that is missing.
  std::string order_by;
  std::string partition_by;
  std::string cluster;
  std::string shard_by;
};

struct BuildOptions {
  std::string clickhouse_local;     // The user's own program; empty for the embedded engine.
  bool compatible_mode = false;     // Give it the data folder in a config file, not with --path.
  bool only_engine_writes = false;  // Not even the parts of a plain table are written by partload.
  bool part_uuids = false;        // Every part gets a UUID, by which a server can be asked for it.
  uint64_t least_wide_bytes = 0;  // If not 0, it takes the place of ClickHouse's default.
  uint64_t insert_rows = 0;       // The most rows in one INSERT of the insert method; 0: no limit.
};

struct SshLogin {
  std::string user;
  int port = 0;
};

// From where the servers fetch parts with --copy-method restore: this machine, or a bucket.
struct RestoreOptions {
  std::string serve;     // HOST:PORT
  std::string serve_as;  // HOST[:PORT], as the servers know it.
  std::string serve_cert;
  std::string serve_key;
  std::string via;             // s3://BUCKET[/PREFIX]
  std::string via_collection;  // The servers' named collection for that place.
};

struct ShipOptions {
  std::string copy_method = "auto";             // Or "local", "scp", "rsync", "tar", "restore".
  SshLogin ssh;                                 // Each field is passed to ssh only when given.
  std::map<std::string, SshLogin> ssh_by_host;  // Overrides `ssh` for one node.
  std::string ssh_identity;
  bool ssh_sudo = false;
  std::string exec;                              // A command that takes the place of ssh.
  std::vector<std::string> ssh_options;          // K=V
  std::map<std::string, std::string> ssh_hosts;  // Node name to ssh alias.
  std::map<std::string, std::string> path_map;   // The server's path prefix to its host's.
  uint64_t bytes_per_second = 0;                 // For the whole job; 0 means no limit.
  int64_t keep_free_bytes = -1;                  // The floor of a server's disk; -1: the default.
  RestoreOptions restore;

  // Whether parts wait in staging tables, and not in detached/.
  bool restores() const { return copy_method == "restore"; }
};

// How long to keep trying.
struct Patience {
  int retries = 6;
  Duration timeout = std::chrono::seconds(120);  // Of silence from a server or a node.
};

// Travels beside the plan, in memory only: never in argv, a log, a plan or the journal.
struct Secrets {
  std::string password;
  std::map<std::string, std::string> ssh_passwords;  // By node name; "" is for all other nodes.
  std::string query;                                 // --query, which may hold a password.
  std::map<std::string, std::string> source;  // Whatever else sources need: keys, signed URLs.
};

}  // namespace partload
