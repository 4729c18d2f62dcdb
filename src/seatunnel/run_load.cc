#include "seatunnel/run_load.h"

#include <algorithm>
#include <optional>

#include "cluster/discover.h"
#include "executor/spark_reader.h"
#include "run/batch_runner.h"
#include "run/phases.h"
#include "run/stream_runner.h"
#include "seatunnel/clickhouse_query.h"
#include "seatunnel/source_fields.h"
#include "seatunnel/table_setup.h"
#include "transform/transform.h"

namespace partload::seatunnel {
namespace {

// A declared field keeps its type, since Spark gives it as text.
void AdoptColumns(const std::vector<ColumnDef>& columns, ReadOptions& read) {
  for (const ColumnDef& column : columns) {
    if (std::ranges::count(read.schema, column.name, &ColumnDef::name) == 0)
      read.schema.push_back(column);
  }
  transform::CheckTransforms(read.schema, read.transforms);
}

// Java runs in it, so that the machines' own zones change no row.
std::string ServerZone(const Job& job) {
  const cluster::Servers servers(job.server, job.secrets.password, job.patience.timeout);
  std::string zone;
  Retry({.retries = job.patience.retries}, "asking for the time zone", nullptr,
        [&] { zone = cluster::ConnectToFirstEntry(servers).SelectValue("SELECT timezone()"); });
  return zone;
}

job::Summary OpenAndRun(Load& load, job::Observer& observer, run::Metrics& metrics) {
  if (load.clickhouse) {
    load.job.secrets.query = QueryFor(*load.clickhouse, load.job.patience,
                                      [&](const std::string& text) { observer.OnNote(text); });
  }
  FitSplitColumn(load.job, observer);
  std::optional<executor::SparkReader> spark;
  if (load.spark) {
    if (load.job.stream.follow || load.job.commit_every_bytes != 0) {
      throw Error(ErrorKind::kUsage,
                  "what Spark reads is committed once, so not with --commit-every or --follow");
    }
    load.spark->fields.emplace_back("zone", ServerZone(load.job));
    observer.OnNote("starting Spark");
    spark.emplace(load.job, *load.spark,
                  [&](const std::string& text) { observer.OnWarning(text); });
    AdoptColumns(spark->columns(), load.job.read);
  }
  const auto run_job = [&](Job job) {
    if (spark) return run::RunSparkRead(std::move(job), *load.spark, *spark, observer);
    return run::IsStream(job) ? run::RunStream(job, observer, metrics)
                              : run::RunBatch(std::move(job), observer);
  };
  return RunWithSetup(load, {[&] { return SinkFields(load.job, observer); }, run_job}, observer);
}

}  // namespace

job::Summary RunLoad(Load load, job::Observer& observer, run::Metrics& metrics) {
  try {
    return OpenAndRun(load, observer, metrics);
  } catch (...) {
    return {.table = load.job.database + "." + load.job.table,
            .method = load.job.method,
            .dry_run = load.job.dry_run,
            .error = CurrentError(),
            .state = "this run added no rows to the table"};
  }
}

}  // namespace partload::seatunnel
