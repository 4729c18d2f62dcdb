#include "cli/job_commands.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/json_printer.h"
#include "cli/load_options.h"
#include "cli/stored_job.h"
#include "run/admin.h"
#include "run/batch_runner.h"
#include "run/orphans.h"

namespace partload::cli {
namespace {

int RunAbort(StoredJob& state, const std::string& name, bool force) {
  const std::unique_ptr<Printer> printer = NewPrinter(state.output);
  const std::string state_dir = state.job.state_dir;
  job::Summary summary{.job_id = name};
  commit::Swept swept;
  std::string outcome;
  if (const std::optional<journal::JobRecord> record = run::LookUpJob(state_dir, name)) {
    swept = run::AbortJob(state.Over(*record), record->id, force, *printer);
    summary = run::StatusOfJob(state_dir, *record).summary;
    outcome = fmt::format("Job {} {}; the table has {} of it{}. ", record->id,
                          record->open() ? "is aborted" : "had already ended",
                          FormatCount(summary.rows_attached, "row"),
                          swept.rows_unknown == 0 ? ""
                                                  : fmt::format(", and up to {} more",
                                                                FormatCount(swept.rows_unknown)));
  } else {
    if (state.Alone().server.hosts.empty() && state.job.table.empty() &&
        state.job.ship.restore.via.empty())
      run::RequireJob(state_dir, name);
    ApplyDefaults(state.job);
    swept.directories = run::RemoveOrphans(
        state.job, name, force, [&](const std::string& text) { printer->OnWarning(text); });
    if (swept.directories == 0) {
      throw Error(ErrorKind::kUsage,
                  fmt::format("neither the journal nor the servers show a job {}", name),
                  "`partload status --table DB.TABLE` lists what there is");
    }
  }
  if (state.output.json) {
    PrintSummary(
        summary, "aborted",
        {{"directories_removed", swept.directories}, {"rows_unknown", swept.rows_unknown}});
  } else if (!state.output.quiet) {
    fmt::print("{}{}: {}.\n", outcome,
               state.job.ship.restores() ? "Staging tables and backups removed"
                                         : "Directories removed from detached/",
               FormatCount(swept.directories));
  }
  return 0;
}

int RunVerify(StoredJob& state, const std::string& name) {
  const journal::JobRecord record = run::RequireJob(state.job.state_dir, name);
  const Job job = state.Over(record);
  state.output.dry_run = true;  // The checks are the result.
  const std::unique_ptr<Printer> printer = NewPrinter(state.output);
  const std::vector<Check> checks = run::VerifyJob(job, record, *printer);
  printer->OnChecks(checks);
  job::Summary summary = run::StatusOfJob(job.state_dir, record).summary;
  const auto failed = std::ranges::find(checks, Check::Level::kFail, &Check::level);
  if (failed != checks.end())
    summary.error = Error(ErrorKind::kMismatch, failed->message, failed->fix);
  if (state.output.json) {
    PrintSummary(summary, "verified");
  } else {
    fmt::print("\nJob {} {} {}.\n", record.id, summary.error ? "does not match" : "matches",
               summary.table);
  }
  return summary.error ? ExitCode(summary) : 0;
}

}  // namespace

Command ResumeCommand() {
  const auto state = std::make_shared<StoredJob>();
  const auto answer = [state](bool attached) {
    return [&job = state->job, attached](const std::string& part) { job.answers[part] = attached; };
  };
  return {
      .name = "resume",
      .arguments = "[flags] JOB",
      .summary = "Go on with a job that stopped, as its own command would",
      .examples = {"partload resume 3f9c2a7be410",
                   "partload resume 3f9c2a7be410 --attached partload-3f9c2a7be410-2-1-7"},
      .groups = state->Groups(
          {{"attached", "PART", "After exit 7: this part's rows are in the table", answer(true)},
           {"not-attached", "PART", "After exit 7: they are not", answer(false)}},
          true),
      .run = [state](const std::vector<std::string>& arguments) {
        const journal::JobRecord record = run::RequireJob(state->job.state_dir, OneJob(arguments));
        const Job job = state->Over(record);
        return RunAndReport(state->output, [&](job::Observer& observer) {
          return run::ResumeJob(job, record.id, observer);
        });
      }};
}

Command AbortCommand() {
  const auto state = std::make_shared<StoredJob>();
  const auto force = std::make_shared<bool>(false);
  return {
      .name = "abort",
      .arguments = "[flags] JOB",
      .summary = "End a job and remove what it staged; rows that it committed stay",
      .examples = {"partload abort 3f9c2a7be410",
                   "partload abort 3f9c2a7be410 --host ch1:8123 --table db.events"},
      .groups = state->Groups(
          {{"force", "",
            "Even if its commit has begun, which leaves the table with only some of its rows",
            [force](const std::string&) { *force = true; }},
           TableOption(state->job),
           {"ledger-table", "DB.TABLE", "Spare an orphaned job whose commit this ledger can finish",
            [&job = state->job](const std::string& name) { job.ledger_table = name; }}},
          false),
      .run = [state, force](const std::vector<std::string>& arguments) {
        return RunAbort(*state, OneJob(arguments), *force);
      }};
}

Command VerifyCommand() {
  const auto state = std::make_shared<StoredJob>();
  return {.name = "verify",
          .arguments = "[flags] JOB",
          .summary = "Check that a job's account adds up, and that each replica still has its rows",
          .examples = {"partload verify 3f9c2a7be410"},
          .groups = state->Groups({}, false),
          .run = [state](const std::vector<std::string>& arguments) {
            return RunVerify(*state, OneJob(arguments));
          }};
}

}  // namespace partload::cli
