#include "cli/load_command.h"

#include "cli/load_options.h"
#include "run/batch_runner.h"
#include "run/stream_runner.h"
#include "worker/worker.h"

namespace partload::cli {

void TakeArguments(Job& job, const std::vector<std::string>& arguments, bool input_is_optional) {
  const char* hint = "write it as: partload load DB.TABLE INPUT..., with - for standard input";
  if (arguments.empty()) throw Error(ErrorKind::kUsage, "name a table and its input", hint);
  SetTable(job, arguments[0]);
  job.inputs.assign(arguments.begin() + 1, arguments.end());
  if (job.inputs.empty() && job.secrets.query.empty() && !input_is_optional) {
    throw Error(ErrorKind::kUsage, "name the input", hint);
  }
  if (!job.inputs.empty() && !job.secrets.query.empty()) {
    throw Error(ErrorKind::kUsage, "give either inputs or --query, not both");
  }
  ApplyDefaults(job);
}

int RunJob(const Job& job, OutputOptions output) {
  output.dry_run = job.dry_run;
  return RunAndReport(output, [&](job::Observer& observer) {
    if (!run::IsStream(job)) return run::RunBatch(job, observer);
    run::Metrics metrics(job.stream.metrics_address);
    return run::RunStream(job, observer, metrics);
  });
}

Command LoadCommand() {
  const auto state = std::make_shared<Invocation>();
  std::vector<OptionGroup> groups = LoadGroups(state->job);
  groups.push_back(OutputGroup(state->output));
  return {.name = "load",
          .arguments = "[flags] DB.TABLE INPUT...",
          .summary = "Load files, globs, folders, URLs or standard input (-) into a table",
          .examples = {"partload load --host ch1:8123 db.events events.csv",
                       "partload load --dry-run --ssh-user root db.events 'exports/*.parquet'",
                       "partload load --max-errors 100 --rejects rejects/ db.events logs/"},
          .groups = std::move(groups),
          .run = [state](const std::vector<std::string>& arguments) {
            TakeArguments(state->job, arguments, false);
            return RunJob(state->job, state->output);
          }};
}

Command WorkerCommand() {
  return {.name = "worker",
          .run =
              [](const std::vector<std::string>& arguments) {
                worker::RunWorker(arguments.empty() ? "" : arguments[0]);
                return 0;
              },
          .raw = true,
          .hidden = true};
}

}  // namespace partload::cli
