#include "cli/phase_commands.h"

#include <unistd.h>

#include <algorithm>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/process.h"
#include "cli/json_printer.h"
#include "cli/load_options.h"
#include "cli/stored_job.h"
#include "model/json.h"
#include "run/admin.h"
#include "run/phases.h"

namespace partload::cli {
namespace {

struct PhaseFlags : StoredJob {
  std::string plan_path;
  uint64_t batch = 0;

  Option PlanOption() {
    return {"plan", "FILE", "What `partload plan` printed",
            [this](const std::string& path) { plan_path = path; }};
  }
};

// The values in a file of plain JSON, or the field `key` of each summary in a file of events.
template <typename T>
std::vector<T> ReadValues(const std::string& path, const std::string& key) {
  try {
    std::vector<T> values;
    for (const std::string& json : JsonValuesIn(ReadFile(path == "-" ? "/dev/stdin" : path), key)) {
      values.push_back(FromJson<T>(json));
    }
    return values;
  } catch (const Error& error) {
    throw error.Within(path).As(ErrorKind::kUsage);
  }
}

PlanFile ReadPlanFile(const std::string& path) {
  if (path.empty())
    throw Error(ErrorKind::kUsage, "--plan is needed", "make one with `partload plan`");
  const std::vector<PlanFile> files = ReadValues<PlanFile>(path, "plan");
  if (files.size() != 1 || files[0].state.empty()) {
    throw Error(ErrorKind::kUsage, path + " is not what `partload plan` prints");
  }
  return files[0];
}

std::unique_ptr<Printer> PrinterBesideResult(OutputOptions output) {
  output.dry_run = false;
  return NewPrinter(output);
}

int PrintResult(const OutputOptions& output, const job::Summary& summary, std::string_view status,
                std::string_view key, const std::string& json) {
  if (output.json) {
    PrintSummary(summary, status, {{key, Json::parse(json)}});
  } else {
    File(dup(STDOUT_FILENO), "standard output").Write(json + "\n");
  }
  return 0;
}

int RunPlan(Invocation& state, const std::vector<std::string>& arguments) {
  TakeArguments(state.job, arguments, true);
  if (state.job.dry_run) return RunJob(state.job, state.output);
  if (state.job.commit_every_bytes != 0 || state.job.stream.follow) {
    throw Error(ErrorKind::kUsage,
                "a planned job commits once, so not with --commit-every or --follow");
  }
  CatchInterrupts();
  const std::unique_ptr<Printer> printer = PrinterBesideResult(state.output);
  PlanFile file;
  const job::Summary summary = run::PlanJob(state.job, *printer, file);
  if (!summary.error) return PrintResult(state.output, summary, "planned", "plan", ToJson(file));
  printer->OnSummary(summary);
  return ExitCode(summary);
}

int RunStage(PhaseFlags& state, const std::vector<std::string>& inputs) {
  if (state.batch == 0) throw Error(ErrorKind::kUsage, "--batch is needed", "batches count from 1");
  const PlanFile file = ReadPlanFile(state.plan_path);
  state.job.inputs = inputs;
  // A job file may have a password for each node, which no flag could give.
  if (const std::string secrets = GetEnv("PARTLOAD_STAGE_SECRETS"); !secrets.empty())
    state.job.secrets = FromJson<Secrets>(secrets);
  ApplyDefaults(state.job);
  const SteadyClock::time_point start = SteadyClock::now();
  const Manifest manifest =
      run::StageAlone(state.job, file, state.batch, *PrinterBesideResult(state.output));
  const job::Summary summary{.job_id = file.job,
                             .table = manifest.table,
                             .method = file.plan.recipe.method,
                             .rows = manifest.rows,
                             .elapsed = Since(start)};
  return PrintResult(state.output, summary, "staged", "manifest", ToJson(manifest));
}

int RunCommit(PhaseFlags& state, const std::vector<std::string>& paths) {
  const PlanFile file = ReadPlanFile(state.plan_path);
  std::vector<Manifest> manifests;
  for (const std::string& path : paths) {
    std::ranges::move(ReadValues<Manifest>(path, "manifest"), std::back_inserter(manifests));
  }
  const std::optional<journal::JobRecord> record = run::LookUpJob(state.job.state_dir, file.job);
  const Job job = record ? state.Over(*record) : state.Alone();
  return RunAndReport(state.output, [&](job::Observer& observer) {
    return run::CommitJob(job, file, manifests, observer);
  });
}

// Those of `groups`' options that have one of these names.
std::vector<Option> Pick(const std::vector<OptionGroup>& groups,
                         const std::vector<std::string>& names) {
  std::vector<Option> picked;
  for (const OptionGroup& group : groups) {
    std::ranges::copy_if(group.options, std::back_inserter(picked), [&](const Option& option) {
      return std::ranges::count(names, option.name) > 0;
    });
  }
  return picked;
}

}  // namespace

Command PlanCommand() {
  const auto state = std::make_shared<Invocation>();
  std::vector<OptionGroup> groups = LoadGroups(state->job);
  groups.push_back(OutputGroup(state->output));
  return {.name = "plan",
          .arguments = "[flags] DB.TABLE [INPUT...]",
          .summary = "Check a job, open it, and print its plan and batches for a scheduler",
          .examples = {"partload plan db.events 'exports/*.csv' > plan.json",
                       "partload plan --job-id 2024-03-01 db.events > plan.json"},
          .groups = std::move(groups),
          .run = [state](const std::vector<std::string>& arguments) {
            return RunPlan(*state, arguments);
          }};
}

Command StageCommand() {
  const auto state = std::make_shared<PhaseFlags>();
  std::vector<Option> options =
      Pick(LoadGroups(state->job), {"format", "query", "query-file", "password", "password-file",
                                    "ssh-password-file", "threads", "memory", "temp-dir"});
  options.insert(options.begin(),
                 {state->PlanOption(),
                  {"batch", "N", "The batch's number, from 1; rows keep this order",
                   [&batch = state->batch](const std::string& text) {
                     batch = ParseNumber(text, 1, uint64_t{1} << 53);
                   }}});
  return {.name = "stage",
          .arguments = "--plan FILE --batch N [flags] [INPUT...]",
          .summary = "Build and ship one batch of a plan, on any machine, and print its manifest",
          .examples = {"partload stage --plan plan.json --batch 1 > 1.json",
                       "export-day | partload stage --plan plan.json --batch 2 - > 2.json"},
          .groups = {{"Flags", std::move(options)}, OutputGroup(state->output)},
          .run = [state](const std::vector<std::string>& arguments) {
            return RunStage(*state, arguments);
          }};
}

Command CommitCommand() {
  const auto state = std::make_shared<PhaseFlags>();
  return {.name = "commit",
          .arguments = "--plan FILE [flags] MANIFEST...",
          .summary = "Attach the parts of one manifest for each batch, once",
          .examples = {"partload commit --plan plan.json 1.json 2.json"},
          .groups = state->Groups({state->PlanOption()}, true),
          .run = [state](const std::vector<std::string>& arguments) {
            return RunCommit(*state, arguments);
          }};
}

}  // namespace partload::cli
