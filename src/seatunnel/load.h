// One way through a job file, from a source's table to a sink: data only.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "executor/spark_read.h"
#include "model/job.h"

namespace partload::seatunnel {

// What a source's schema says that matters only to a table that is made for it.
struct TableHints {
  std::vector<std::string> primary_key;
  std::vector<std::string> unique_key;
  std::vector<std::string> never_null;
  std::string comment;
};

// What is done to the table before the job opens it.
struct TableSetup {
  enum class Mode { kLeave, kCreateIfMissing, kRecreate };

  Mode mode = Mode::kLeave;
  std::string create_template;  // Empty for the default.
  std::string custom_sql;       // One that may change the table's definition. It may hold secrets.
};

// A Clickhouse source. Its query depends on what the servers say of its table.
struct ClickhouseSource {
  ServerOptions server;
  std::string password;
  std::string database;  // For names in the query that have none.
  std::string sql;
  // What `sql` reads, if it reads one table row by row; else `table` is empty.
  std::string table_database;
  std::string table;
  std::string filter;
  std::vector<std::string> partitions;  // As in the `partition` column of system.parts.
};

struct Load {
  std::string route;  // "LocalFile -> Sql -> ClickhouseFile"
  Job job;
  std::string name;  // The source's table, as database.table; may be empty.
  TableHints hints;
  TableSetup setup;
  // With one of these, the job has no input yet.
  std::optional<executor::SparkRead> spark;
  std::optional<ClickhouseSource> clickhouse;
};

}  // namespace partload::seatunnel
