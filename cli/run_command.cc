#include "cli/run_command.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <optional>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/parallel.h"
#include "base/text.h"
#include "cli/load_command.h"
#include "cli/load_options.h"
#include "cli/output.h"
#include "cli/stream_options.h"
#include "cluster/endpoint.h"
#include "seatunnel/job_file.h"
#include "seatunnel/run_load.h"
#include "source/file_filter.h"

namespace partload::cli {
namespace {

constexpr int kLoadedWithRejects = 3;

struct RunRequest {
  std::string path;
  seatunnel::Variables variables;
  bool check = false;
  OutputOptions output;
  // The flags of `load`, kept to be applied over each of the file's jobs.
  std::vector<std::pair<std::string, std::string>> flags;
  Job scratch;  // Takes them as they are parsed, so that a bad value is reported at once.
};

void AddKafkaProperty(Secrets& secrets, std::string_view pair) {
  const size_t equals = pair.find('=');
  if (equals == 0 || equals == std::string_view::npos)
    throw Error(ErrorKind::kUsage, "write it as NAME=VALUE");
  secrets.source["kafka." + std::string(Trim(pair.substr(0, equals)))] =
      Trim(pair.substr(equals + 1));
}

std::string ReadBounded(const std::string& path) {
  try {
    const File file = File::OpenToRead(path);
    std::string text(seatunnel::kLargestJobFile + 1, '\0');
    size_t size = 0;
    while (const size_t count = file.Read(text.data() + size, text.size() - size)) size += count;
    text.resize(size);
    return text;
  } catch (const Error& error) {
    throw error.As(ErrorKind::kUsage);
  }
}

void ApplyFlags(const RunRequest& request, Job& job) {
  const std::vector<OptionGroup> groups = LoadGroups(job);
  for (const auto& [name, value] : request.flags) {
    for (const OptionGroup& group : groups) {
      const auto option = std::ranges::find(group.options, name, &Option::name);
      if (option != group.options.end()) option->set(value);
    }
  }
  ApplyDefaults(job);
  if (!job.temp_dir.empty()) job.temp_dir = AbsolutePath(job.temp_dir);
  for (const std::string& host : job.server.hosts) cluster::Endpoint::Parse(host);
  const source::FileChooser compiles(job.read.files);
}

seatunnel::JobFile ReadJobFile(const RunRequest& request) {
  if (request.path.empty())
    throw Error(ErrorKind::kUsage, "name the job file", "write it as: partload run -c JOB.conf");
  if (request.path.ends_with(".sql")) {
    throw Error(ErrorKind::kUsage, "SeaTunnel's SQL job format is not supported",
                "write the job in HOCON or JSON");
  }
  seatunnel::JobFile file =
      seatunnel::ParseJobFile(ReadBounded(request.path), request.path, request.variables);
  for (size_t i = 0; i < file.loads.size(); ++i) {
    Job& job = file.loads[i].job;
    ApplyFlags(request, job);
    if (i > 0 && !job.name.empty()) job.name += fmt::format("-{}", i + 1);
    if (i > 0 && !job.read.rejects_dir.empty()) job.read.rejects_dir += fmt::format("-{}", i + 1);
  }
  return file;
}

std::string RouteOf(const seatunnel::Load& load) {
  return fmt::format("{} {}.{}", load.route, load.job.database, load.job.table);
}

int ReportValid(const RunRequest& request, const seatunnel::JobFile& file) {
  std::vector<Check> checks;
  checks.reserve(file.loads.size());
  for (const seatunnel::Load& load : file.loads)
    checks.push_back({"job-file", Check::Level::kOk, RouteOf(load)});
  if (request.output.json) {
    const std::unique_ptr<Printer> printer = NewJsonPrinter(request.output);
    printer->OnChecks(checks);
    printer->OnSummary({.dry_run = true});
  } else if (!request.output.quiet) {
    for (const Check& check : checks) fmt::print("{}\n", check.message);
    fmt::print("{} is valid.\n", request.path);
  }
  return 0;
}

// Batch loads run one after another, then all streams side by side. The first failure ends the run.
int RunLoads(const seatunnel::JobFile& file, OutputOptions output) {
  run::Metrics metrics(file.loads[0].job.stream.metrics_address);
  std::mutex mutex;
  int code = 0;
  const auto failed = [&] { return code != 0 && code != kLoadedWithRejects; };
  std::vector<Cancellation> cancellations(file.loads.size());
  const auto run = [&](const seatunnel::Load& load) {
    std::optional<CancellationScope> scope;
    if (load.job.stream.follow) scope.emplace(cancellations[&load - file.loads.data()]);
    const int own = RunAndReport(output, [&](job::Observer& observer) {
      if (file.loads.size() > 1) observer.OnNote(RouteOf(load));
      return seatunnel::RunLoad(load, observer, metrics);
    });
    const std::lock_guard lock(mutex);
    if (failed() || own == 0) return;
    code = own;
    if (failed()) std::ranges::for_each(cancellations, &Cancellation::Cancel);
  };
  output.dry_run = file.loads[0].job.dry_run;
  std::vector<const seatunnel::Load*> streams;
  for (const seatunnel::Load& load : file.loads) {
    if (load.job.stream.follow) {
      streams.push_back(&load);
    } else if (!failed()) {
      run(load);
    }
  }
  // Each stream answers a signal between its checkpoints; so must the threads that read for them.
  const InterruptShield shield;
  if (failed() || streams.empty()) return code;
  if (streams.size() > 1 && output.progress != "off") output.progress = "plain";
  InParallel(streams.size(), [&](size_t i) { run(*streams[i]); }, streams.size());
  return code;
}

int RunJobFile(const RunRequest& request, const std::vector<std::string>& arguments) {
  try {
    if (!arguments.empty())
      throw Error(ErrorKind::kUsage, "run takes only flags",
                  "write it as: partload run -c JOB.conf");
    const seatunnel::JobFile file = ReadJobFile(request);
    for (const std::string& warning : file.warnings) {
      (request.output.json ? NewJsonPrinter : NewTextPrinter)(request.output)->OnWarning(warning);
    }
    return request.check ? ReportValid(request, file) : RunLoads(file, request.output);
  } catch (const Error& error) {
    return ReportFailure(error, request.output.json);
  }
}

OptionGroup JobFileGroup(RunRequest& request) {
  return {
      "The job file",
      {{"config", "FILE", "A SeaTunnel job, in HOCON or JSON",
        [&request](const std::string& path) { request.path = path; }, 'c'},
       {"variable", "NAME=VALUE", "A value for ${NAME}; repeatable",
        [&request](const std::string& pairs) { seatunnel::AddVariables(pairs, request.variables); },
        'i'},
       {"check", "", "Validate the file, without any connection",
        [&request](const std::string&) { request.check = true; }},
       {"deploy-mode", "MODE", "Ignored, as in seatunnel.sh -e local", [](const std::string&) {},
        'e'}}};
}

}  // namespace

Command RunCommand() {
  const auto request = std::make_shared<RunRequest>();
  std::vector<OptionGroup> groups = LoadGroups(request->scratch);
  for (OptionGroup& group : groups) {
    for (Option& option : group.options) {
      option.env.clear();  // The file says where to load. Only a flag overrides it.
      // A secret's file may be a pipe, which can be read only once.
      const bool tried = option.value != "FILE";
      option.set = [&flags = request->flags, tried, name = option.name,
                    set = option.set](const std::string& value) {
        if (tried) set(value);
        flags.emplace_back(name, value);
      };
    }
  }
  groups.insert(groups.begin(), JobFileGroup(*request));
  groups.push_back(OutputGroup(request->output));
  return {
      .name = "run",
      .arguments = "-c JOB.conf [-i NAME=VALUE]... [flags]",
      .summary = "Run a SeaTunnel job file; flags override what it says",
      .examples = {"partload run -c job.conf", "partload run -c job.conf -i day=2025-01-31 --check",
                   "partload run -c kafka.conf --metrics 9464"},
      .groups = std::move(groups),
      .run = [request](const std::vector<std::string>& arguments) {
        return RunJobFile(*request, arguments);
      }};
}

}  // namespace partload::cli
