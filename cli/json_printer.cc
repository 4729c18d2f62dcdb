// Scripts read these fields: add to them, but never rename one or change its meaning.
#include "cli/json_printer.h"

#include <algorithm>
#include <array>

#include "cli/output.h"
#include "store/local_store.h"

namespace partload::cli {
namespace {

double Seconds(Duration duration) { return static_cast<double>(duration.count()) / 1000; }

Json ErrorJson(const job::Summary& summary) {
  if (!summary.error) return nullptr;
  constexpr std::array kKinds = {"other",    "usage",           "check",  "temporary",  "bad_input",
                                 "mismatch", "outcome_unknown", "locked", "interrupted"};
  const Error& error = *summary.error;
  return {{"kind", kKinds.at(static_cast<size_t>(error.kind()))},
          {"message", error.message()},
          {"server_code", error.server_code()},
          {"state", summary.state},
          {"next", Advice(summary)}};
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
      PrintEvent("check", {{"id", check.id},
                           {"level", kLevels.at(static_cast<size_t>(check.level))},
                           {"message", check.message},
                           {"fix", check.fix}});
    }
  }

  void OnPlan(const Plan& plan, const job::Outline& outline) override {
    std::vector<Json> destinations;
    for (const Shard& shard : plan.placement.shards) {
      for (const int i : shard.destinations) {
        const auto way = outline.stores.find({shard.number, i});
        const bool local = way != outline.stores.end() && way->second == &store::LocalStore();
        destinations.push_back({{"shard", shard.number},
                                {"weight", shard.weight},
                                {"endpoint", shard.replicas[i].endpoint},
                                {"data_path", shard.replicas[i].data_path},
                                {"local", local}});
      }
    }
    std::vector<Json> views;
    for (const View& view : plan.recipe.views) {
      const Json edge = {{"view", view.name},
                         {"from", LabelOf(plan, view.source)},
                         {"to", LabelOf(plan, view.target)}};
      if (std::ranges::count(views, edge) == 0) views.push_back(edge);
    }
    PrintEvent("plan", {{"job", outline.job_id},
                        {"method", std::string(TraitsOf(plan.recipe.method).name)},
                        {"resumed", outline.resumed},
                        {"files", outline.labels.size()},
                        {"input_bytes", outline.bytes},
                        {"inputs", outline.labels},
                        {"workers", outline.workers},
                        {"estimated_parts", outline.estimated_parts},
                        {"destinations", destinations},
                        {"views", views}});
  }

  void OnProgress(const job::Progress& progress) override {
    if (!shows_progress_ || Since(shown_) < std::chrono::seconds(1)) return;
    shown_ = SteadyClock::now();
    PrintEvent("progress",
               {{"phase", progress.phase == job::Progress::Phase::kStage ? "stage" : "commit"},
                {"rows_read", progress.rows_read},
                {"read_bytes", progress.bytes_read},
                {"total_bytes", progress.bytes_total},
                {"rows_spilled", progress.rows_spilled},
                {"rows_unspilled", progress.rows_unspilled},
                {"parts_built", progress.parts_built},
                {"parts_staged", progress.parts_staged},
                {"parts_attached", progress.parts_attached},
                {"waiting_on", progress.waiting_on}});
  }

  void OnNote(const std::string& message) override { PrintEvent("note", {{"message", message}}); }
  void OnWarning(const std::string& message) override {
    PrintEvent("warning", {{"message", message}});
  }
  void OnSummary(const job::Summary& summary) override { PrintSummary(summary); }

 private:
  const bool shows_progress_;
  SteadyClock::time_point shown_ = SteadyClock::now();
};

}  // namespace

void PrintSummary(const job::Summary& summary, std::string_view status, const Json& more) {
  std::vector<Json> shards;
  uint64_t parts = 0;
  for (const job::ShardTotal& total : summary.shards) {
    shards.push_back({{"shard", total.shard},
                      {"rows", total.rows},
                      {"parts", total.parts},
                      {"bytes", total.bytes}});
    parts += total.parts;
  }
  std::vector<Json> fed;
  fed.reserve(summary.fed.size());
  for (const job::FedTotal& total : summary.fed) {
    fed.push_back({{"table", total.table},
                   {"rows", total.rows},
                   {"parts", total.parts},
                   {"bytes", total.bytes}});
  }
  std::vector<Json> partitions;
  partitions.reserve(summary.replacements.size());
  for (const commit::Replacement& each : summary.replacements) {
    partitions.push_back({{"partition_id", each.partition_id},
                          {"old_rows", each.old_rows},
                          {"new_rows", each.new_rows}});
  }
  Json fields = {{"schema_version", kSchemaVersion},
                 {"job", summary.job_id},
                 {"status", StatusName(summary, status)},
                 {"exit_code", status.empty() || summary.error ? ExitCode(summary) : 0},
                 {"dry_run", summary.dry_run},
                 {"table", summary.table},
                 {"method", std::string(TraitsOf(summary.method).name)},
                 {"files", summary.files},
                 {"files_skipped", summary.files_skipped},
                 {"files_busy", summary.files_busy},
                 {"rows_read", summary.rows.read},
                 {"rows_attached", summary.rows_attached},
                 {"rows_rejected", summary.rows.rejected},
                 {"rows_filtered", summary.rows.filtered},
                 {"rows_collapsed", summary.rows.collapsed},
                 {"rows_expired", summary.rows.expired},
                 {"values_rounded", summary.rows.rounded_values},
                 {"create_statements", summary.creation},
                 {"parts", parts},
                 {"shards", shards},
                 {"fed_tables", fed},
                 {"partitions", partitions},
                 {"rejects_dir", summary.rejects_dir},
                 {"elapsed_seconds", Seconds(summary.elapsed)},
                 {"read_seconds", Seconds(summary.times.read)},
                 {"build_seconds", Seconds(summary.times.build)},
                 {"ship_seconds", Seconds(summary.times.ship)},
                 {"commit_seconds", Seconds(summary.times.commit)},
                 {"error", ErrorJson(summary)}};
  fields.update(more);
  PrintEvent("summary", fields);
}

std::unique_ptr<Printer> NewJsonPrinter(const OutputOptions& options) {
  return std::make_unique<JsonPrinter>(options);
}

}  // namespace partload::cli
