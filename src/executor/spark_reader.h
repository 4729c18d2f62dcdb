// A Spark driver that reads a source and stages its rows, as partload.spark.write() does.
#pragma once

#include <optional>
#include <vector>

#include "base/process.h"
#include "base/retry.h"
#include "executor/spark_read.h"
#include "model/job.h"
#include "model/manifest.h"
#include "model/plan_file.h"
#include "worker/channel.h"

namespace partload::executor {

// One thread calls it, and Spark ends with that thread.
class SparkReader {
 public:
  // Starts Spark on job.master, or in local mode, and opens the source. Throws kCheck, saying what
  // to install, if Spark or a jar is missing.
  SparkReader(const Job& job, const SparkRead& read, Notify warn);
  ~SparkReader();

  const std::vector<ColumnDef>& columns() const { return columns_; }

  // Reads all the rows, and gives the manifests of the attempts that Spark accepted. Call it once.
  std::vector<Manifest> Stage(const Job& job, const PlanFile& file);

 private:
  SparkReader(const Job& job, Notify warn, std::pair<File, File> sockets);
  worker::Message Await(std::optional<Duration> timeout);

  const Notify warn_;
  const TempDir folder_;
  worker::Channel channel_;
  std::optional<Process> driver_;
  bool idle_ = false;  // Whether the driver waits for us, and so would hear a request to stop.
  std::vector<ColumnDef> columns_;
};

}  // namespace partload::executor
