#include <fmt/core.h>

#include <algorithm>

#include "cli/job_commands.h"
#include "cli/json_printer.h"
#include "cli/load_options.h"
#include "cli/render.h"
#include "cli/stored_job.h"
#include "run/admin.h"
#include "run/orphans.h"

namespace partload::cli {
namespace {

std::string StateName(const run::JobStatus& status) {
  const std::string name = journal::NameOf(status.record.state);
  return status.record.open() && !status.running ? "stopped " + name : name;
}

void PrintStatus(const run::JobStatus& status) {
  PrintEvent("job", {{"job", status.record.id},
                     {"name", status.record.request.name},
                     {"table", status.summary.table},
                     {"state", journal::NameOf(status.record.state)},
                     {"running", status.running},
                     {"created", FormatTime(status.record.created)},
                     {"updated", FormatTime(status.record.updated)},
                     {"commits", status.record.commits},
                     {"files", status.summary.files},
                     {"files_loaded", status.files_loaded},
                     {"batches", status.batches},
                     {"batches_staged", status.batches_staged},
                     {"parts_staged", status.parts},
                     {"parts_attached", status.parts_attached},
                     {"rows_attached", status.summary.rows_attached},
                     {"rows_rejected", status.summary.rows.rejected}});
}

std::string RenderJobs(const std::vector<run::JobStatus>& statuses, bool all) {
  if (statuses.empty()) return "The journal has no jobs.\n";
  std::vector<std::vector<std::string>> rows = {{"job", "table", "state", "updated", "rows"}};
  for (const run::JobStatus& status : statuses) {
    rows.push_back({status.record.id, status.summary.table, StateName(status),
                    FormatTime(status.record.updated), FormatCount(status.summary.rows_attached)});
  }
  const size_t ended =
      std::ranges::count_if(statuses, [](const auto& status) { return !status.record.open(); });
  if (all || ended < run::kEndedJobsShown) return RenderTable(rows, 4);
  return RenderTable(rows, 4) +
         fmt::format(
             "\nOf the jobs that have ended, these are the last {}; --all lists them all.\n",
             ended);
}

std::string RenderJob(const run::JobStatus& status) {
  constexpr size_t kMostListed = 10;
  const journal::JobRecord& record = status.record;
  std::string out = fmt::format(
      "Job {} on {}: {}, since {}.\n{} of {} loaded, in {}.\n", record.id, status.summary.table,
      StateName(status), FormatTime(record.updated), FormatCount(status.files_loaded),
      FormatCount(status.summary.files, "file"), FormatCount(record.commits, "commit"));
  for (size_t i = 0; i < std::min(status.files_waiting.size(), kMostListed); ++i) {
    out += "  not yet: " + status.files_waiting[i] + "\n";
  }
  if (status.batches > 0) {
    out += fmt::format("Next commit: {} of {} staged; {} of {} attached.\n", status.batches_staged,
                       FormatCount(status.batches, "batch"), status.parts_attached,
                       FormatCount(status.parts, "part"));
  }
  if (status.summary.rows_attached > 0) out += "\n" + RenderShards(status.summary);
  if (record.commits > 0) out += "\n" + RenderAccount(status.summary) + "\n";
  if (!record.mismatch.empty()) out += "Mismatch: " + record.mismatch + "\n";
  if (record.open() && !status.running) {
    out += fmt::format("\n`partload resume {}` goes on", record.id);
    out += record.state == journal::JobState::kStaging
               ? fmt::format("; `partload abort {}` discards what is staged.\n", record.id)
               : ".\n";
  }
  return out;
}

std::string WhatIsLeft(const run::Orphans& orphans) {
  if (orphans.objects > 0) return FormatCount(orphans.objects, "object");
  if (orphans.staging_tables > 0) return FormatCount(orphans.staging_tables, "staging table");
  return FormatCount(orphans.directories) +
         (orphans.directories == 1 ? " directory" : " directories");
}

void ShowOrphans(StoredJob& state, const std::string& only_job) {
  const std::unique_ptr<Printer> printer = NewPrinter(state.output);
  std::vector<std::vector<std::string>> rows = {
      {"orphans of", "table", "server", "commit", "left"}};
  for (const run::Orphans& orphans :
       run::FindOrphans(state.job, [&](const std::string& text) { printer->OnWarning(text); })) {
    const std::optional<journal::JobRecord> known =
        run::LookUpJob(state.job.state_dir, orphans.job_id);
    if ((known && known->open()) || (!only_job.empty() && only_job != orphans.job_id)) continue;
    rows.push_back({orphans.job_id, orphans.table, orphans.endpoint,
                    orphans.committing ? "begun" : "not begun", WhatIsLeft(orphans)});
    if (!state.output.json) continue;
    PrintEvent("orphans", {{"job", orphans.job_id},
                           {"table", orphans.table},
                           {"endpoint", orphans.endpoint},
                           {"directories", orphans.directories},
                           {"staging_tables", orphans.staging_tables},
                           {"objects", orphans.objects},
                           {"committing", orphans.committing}});
  }
  if (state.output.json) return;
  if (rows.size() == 1) {
    fmt::print("\nNo orphaned directories{}.\n",
               state.job.table.empty() ? " on that server; --table looks on every shard" : "");
    return;
  }
  fmt::print(
      "\n{}\nThis journal has no such open job. Unless another machine is running it, remove "
      "them with\n  partload abort {}{}{}\n",
      RenderTable(rows, 4), rows[1][0], rows[1][1].empty() ? "" : " --table " + rows[1][1],
      state.job.ship.restore.via.empty() ? "" : " --via " + state.job.ship.restore.via);
}

int RunStatus(StoredJob& state, const std::vector<std::string>& arguments, bool all) {
  const std::string state_dir = state.job.state_dir;
  const bool has_host = !state.Alone().server.hosts.empty();
  ApplyDefaults(state.job);
  const bool search = has_host || !state.job.table.empty() || !state.job.ship.restore.via.empty();
  const std::string wanted = arguments.empty() ? "" : OneJob(arguments);
  job::Summary summary;
  if (wanted.empty()) {
    const std::vector<run::JobStatus> statuses = run::StatusOfJobs(state_dir, all);
    if (!state.output.json) fmt::print("{}", RenderJobs(statuses, all));
    for (const run::JobStatus& status : statuses) {
      if (state.output.json) PrintStatus(status);
    }
    if (search) ShowOrphans(state, "");
  } else if (!state.job.table.empty() && !run::LookUpJob(state_dir, wanted)) {
    ShowOrphans(state, wanted);
  } else {
    const run::JobStatus status = run::StatusOfJob(state_dir, run::RequireJob(state_dir, wanted));
    summary = status.summary;
    if (state.output.json) PrintStatus(status);
    if (!state.output.json) fmt::print("{}", RenderJob(status));
  }
  if (state.output.json) PrintSummary(summary, "ok");
  return 0;
}

}  // namespace

Command StatusCommand() {
  const auto state = std::make_shared<StoredJob>();
  const auto all = std::make_shared<bool>(false);
  return {
      .name = "status",
      .arguments = "[flags] [JOB]",
      .summary =
          "Show the journal's jobs, or one of them; with a host, also find orphaned "
          "directories, staging tables and objects",
      .examples = {"partload status", "partload status 3f9c2a7be410",
                   "partload status --host ch1:8123 --table db.events"},
      .groups = state->Groups({{"all", "", "List every job, not only the open and the latest ones",
                                [all](const std::string&) { *all = true; }},
                               TableOption(state->job)},
                              false),
      .run = [state, all](const std::vector<std::string>& arguments) {
        return RunStatus(*state, arguments, *all);
      }};
}

}  // namespace partload::cli
