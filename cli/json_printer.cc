// Scripts read these fields: add to them, but never rename one or change its meaning.
#include "cli/json_printer.h"

#include <array>

#include "cli/output.h"
#include "store/local_store.h"

namespace partload::cli {
namespace {

double Seconds(Duration duration) { return static_cast<double>(duration.count()) / 1000; }

const char* MethodName(Method method) { return method == Method::kInsert ? "insert" : "parts"; }

std::string ErrorJson(const job::Summary& summary) {
  if (!summary.error) return "null";
  constexpr std::array kKinds = {"other",    "usage",           "check",  "temporary",  "bad_input",
                                 "mismatch", "outcome_unknown", "locked", "interrupted"};
  const Error& error = *summary.error;
  return JsonLine()
      .Add("kind", kKinds.at(static_cast<size_t>(error.kind())))
      .Add("message", error.message())
      .Add("server_code", error.server_code())
      .Add("state", summary.state)
      .Add("next", Advice(summary))
      .ToString();
}

std::string_view StatusName(const job::Summary& summary, std::string_view success) {
  if (summary.error)
    return summary.error->kind() == ErrorKind::kInterrupted ? "interrupted" : "failed";
  if (!success.empty()) return success;
  if (summary.dry_run) return "checked";
  if (summary.already_loaded) return "already_loaded";
  return summary.rows.rejected > 0 ? "loaded_with_rejects" : "loaded";
}

class JsonPrinter : public Printer {
 public:
  explicit JsonPrinter(const OutputOptions& options)
      : shows_progress_(options.progress != "off" && !options.quiet) {}

  void OnChecks(const std::vector<Check>& checks) override {
    constexpr std::array kLevels = {"ok", "warn", "fail"};
    for (const Check& check : checks) {
      JsonEvent("check")
          .Add("id", check.id)
          .Add("level", kLevels.at(static_cast<size_t>(check.level)))
          .Add("message", check.message)
          .Add("fix", check.fix)
          .Print();
    }
  }

  void OnPlan(const Plan& plan, const job::Outline& outline) override {
    std::vector<JsonLine> destinations;
    for (const Shard& shard : plan.layout.shards) {
      for (const int i : shard.destinations) {
        const auto way = outline.stores.find({shard.number, i});
        const bool local = way != outline.stores.end() && way->second == &store::LocalStore();
        destinations.push_back(JsonLine()
                                   .Add("shard", shard.number)
                                   .Add("weight", shard.weight)
                                   .Add("endpoint", shard.replicas[i].endpoint)
                                   .Add("data_path", shard.replicas[i].data_path)
                                   .Add("local", local));
      }
    }
    JsonEvent("plan")
        .Add("job", outline.job_id)
        .Add("method", MethodName(plan.method))
        .Add("resumed", outline.resumed)
        .Add("files", outline.labels.size())
        .Add("input_bytes", outline.bytes)
        .Add("inputs", outline.labels)
        .Add("workers", outline.workers)
        .Add("estimated_parts", outline.estimated_parts)
        .Add("destinations", destinations)
        .Print();
  }

  void OnProgress(const job::Progress& progress) override {
    if (!shows_progress_ || Since(shown_) < std::chrono::seconds(1)) return;
    shown_ = Clock::now();
    JsonEvent("progress")
        .Add("phase", progress.phase == job::Progress::Phase::kStage ? "stage" : "commit")
        .Add("rows_read", progress.rows_read)
        .Add("read_bytes", progress.bytes_read)
        .Add("total_bytes", progress.bytes_total)
        .Add("parts_built", progress.parts_built)
        .Add("parts_staged", progress.parts_staged)
        .Add("parts_attached", progress.parts_attached)
        .Add("waiting_on", progress.waiting_on)
        .Print();
  }

  void OnNote(const std::string& message) override {
    JsonEvent("note").Add("message", message).Print();
  }
  void OnWarning(const std::string& message) override {
    JsonEvent("warning").Add("message", message).Print();
  }
  void OnSummary(const job::Summary& summary) override { SummaryJson(summary).Print(); }

 private:
  const bool shows_progress_;
  Clock::time_point shown_ = Clock::now();
};

}  // namespace

JsonLine SummaryJson(const job::Summary& summary, std::string_view status) {
  std::vector<JsonLine> shards;
  uint64_t parts = 0;
  for (const job::ShardTotal& total : summary.shards) {
    shards.push_back(JsonLine()
                         .Add("shard", total.shard)
                         .Add("rows", total.rows)
                         .Add("parts", total.parts)
                         .Add("bytes", total.bytes));
    parts += total.parts;
  }
  std::vector<JsonLine> partitions;
  partitions.reserve(summary.replacements.size());
  for (const commit::Replacement& each : summary.replacements) {
    partitions.push_back(JsonLine()
                             .Add("partition_id", each.partition_id)
                             .Add("old_rows", each.old_rows)
                             .Add("new_rows", each.new_rows));
  }
  return JsonEvent("summary")
      .Add("schema_version", kSchemaVersion)
      .Add("job", summary.job_id)
      .Add("status", StatusName(summary, status))
      .Add("exit_code", status.empty() || summary.error ? ExitCode(summary) : 0)
      .Add("dry_run", summary.dry_run)
      .Add("table", summary.table)
      .Add("method", MethodName(summary.method))
      .Add("files", summary.files)
      .Add("files_skipped", summary.files_skipped)
      .Add("files_busy", summary.files_busy)
      .Add("rows_read", summary.rows.read)
      .Add("rows_attached", summary.rows_attached)
      .Add("rows_rejected", summary.rows.rejected)
      .Add("rows_filtered", summary.rows.filtered)
      .Add("rows_collapsed", summary.rows.collapsed)
      .Add("rows_expired", summary.rows.expired)
      .Add("parts", parts)
      .Add("shards", shards)
      .Add("partitions", partitions)
      .Add("rejects_dir", summary.rejects_dir)
      .Add("elapsed_seconds", Seconds(summary.elapsed))
      .Add("read_seconds", Seconds(summary.times.read))
      .Add("build_seconds", Seconds(summary.times.build))
      .Add("ship_seconds", Seconds(summary.times.ship))
      .Add("commit_seconds", Seconds(summary.times.commit))
      .AddJson("error", ErrorJson(summary));
}

std::unique_ptr<Printer> NewJsonPrinter(const OutputOptions& options) {
  return std::make_unique<JsonPrinter>(options);
}

}  // namespace partload::cli
