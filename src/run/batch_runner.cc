#include "run/batch_runner.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "format/batch/cut.h"
#include "job/account.h"
#include "source/inputs.h"
#include "source/lake/tables.h"
#include "source/stream/kafka.h"

namespace partload::run {
namespace {

// The same command in another folder names other files. A signature changes between runs.
std::string ArgumentForKey(const std::string& argument) {
  if (argument == "-") return argument;
  return Contains(argument, "://") ? source::PublicArgument(argument) : AbsolutePath(argument);
}

// A job that a stopped run had all but finished has committed what came through its pipes. Whether
// ours bring the same cannot be known, and a wrong guess would double rows or lose them.
void RefuseUnreadPipes(job::Coordinator& coordinator, const std::vector<Input>& inputs,
                       std::vector<Input> claimed) {
  const Job& job = coordinator.job();
  const auto is_pipe = [&](const Input& input) { return job::IsPipe(job, input); };
  const auto unread = std::ranges::find_if(inputs, [&](const Input& input) {
    return is_pipe(input) && std::ranges::count(claimed, input.name, &Input::name) == 0;
  });
  if (!job.name.empty() || unread == inputs.end()) return;
  std::erase_if(claimed, is_pipe);
  LoadClaimed(coordinator, std::move(claimed));
  throw Error(
      ErrorKind::kMismatch,
      fmt::format("an earlier run stopped while it committed its {}; that is now loaded, "
                  "and this run's input was not read",
                  source::IsStandardInput(unread->name) ? unread->label : "pipe " + unread->label),
      "if this is other data, run the command again; with --job-id, partload can tell");
}

// A job that was stopped goes on with the snapshots that it began on, though there are newer ones.
void KeepSnapshots(const Job& job, NamedInputs& named) {
  if (std::ranges::none_of(named.inputs, source::IsLake) ||
      !journal::Journal::ExistsIn(job.state_dir))
    return;
  journal::Journal journal(job.state_dir);
  for (const journal::JobRecord& record : journal.Jobs(0)) {
    const bool same_table = record.request.table == job.table &&
                            (job.database.empty() || record.request.database == job.database);
    if (record.key != named.key || !same_table || record.request.server.hosts != job.server.hosts)
      continue;
    for (const journal::FileRecord& file : journal.FilesOf(record.id, true)) {
      const auto input = std::ranges::find(named.inputs, file.input.name, &Input::name);
      const bool begun = file.state != journal::FileRecord::State::kClaimed;
      if (begun && source::IsLake(file.input) && input != named.inputs.end()) *input = file.input;
    }
  }
}

}  // namespace

NamedInputs NameInputs(job::Coordinator& coordinator) {
  Job& job = coordinator.job();
  const Notify note = [&](const std::string& message) { coordinator.reporter().Note(message); };
  std::vector<std::string> arguments(job.inputs.size());
  std::ranges::transform(job.inputs, arguments.begin(), ArgumentForKey);
  NamedInputs named{job::JobKey(job, arguments),
                    source::ListInputs(job.inputs, job.read, job.secrets, job.patience, note)};
  KeepSnapshots(job, named);
  return named;
}

std::vector<Input> ClaimForBatchJob(job::Coordinator& coordinator,
                                    const std::vector<Input>& inputs) {
  std::vector<Input> claimed = coordinator.Claim(inputs);
  const job::Summary& summary = coordinator.summary();
  journal::JobLog& log = coordinator.held().log();
  if (summary.files_busy > 0) {
    const std::string message =
        "another process is loading " + FormatCount(summary.files_busy, "file");
    if (claimed.empty() && log.Record().commits == 0 && !log.HasBatches()) {
      throw Error(ErrorKind::kLocked, message + ", and there are no others", "wait for it");
    }
    coordinator.reporter().Warn(message + " of these; leaving them to it");
  }
  // An earlier run may have claimed files that the arguments no longer match.
  std::set<std::string> names;
  for (const Input& input : claimed) names.insert(input.name);
  std::vector<Input> begun;
  for (journal::FileRecord& file : log.journal().FilesOf(log.id(), false)) {
    if (names.contains(file.input.name)) continue;
    if (file.state == journal::FileRecord::State::kClaimed) {
      log.Release(file.input.name);
    } else {
      begun.push_back(std::move(file.input));
    }
  }
  claimed.insert(claimed.begin(), begun.begin(), begun.end());
  return claimed;
}

void LoadClaimed(job::Coordinator& coordinator, std::vector<Input> claimed) {
  uint64_t bytes = 0;
  for (const Input& input : claimed) bytes += input.size;
  if (std::ranges::all_of(claimed, &Input::repeatable)) {
    coordinator.reporter().ExpectBytes(
        bytes - std::min(bytes, job::StagedInputBytes(coordinator.held().log())));
  }
  const std::string last_name = claimed.empty() ? "" : claimed.back().name;
  const std::unique_ptr<format::Batcher> batcher = coordinator.Cut(std::move(claimed));
  if (journal::JobLog& log = coordinator.held().log(); !log.HasBatches()) {
    if (const std::optional<Batch> first = batcher->Next()) {
      log.AddBatch(*first);
      // Such as one large gzip file, which cannot be split.
      const Slice& end = first->slices.back();
      if (end.last && end.input.name == last_name) coordinator.UseOneWorker();
    }
  }
  for (bool more = true; more;) {
    more = coordinator.Stage(batcher.get(), coordinator.job().commit_every_bytes);
    coordinator.Commit(!more);
  }
  coordinator.Close();
}

job::Summary RunBatch(Job job, job::Observer& observer) {
  return job::Coordinate(std::move(job), observer, [](job::Coordinator& coordinator) {
    coordinator.Warm();
    const auto [key, inputs] = NameInputs(coordinator);
    if (!coordinator.Open(key, inputs)) return;
    std::vector<Input> claimed = ClaimForBatchJob(coordinator, inputs);
    RefuseUnreadPipes(coordinator, inputs, claimed);
    LoadClaimed(coordinator, std::move(claimed));
  });
}

job::Summary ResumeJob(Job job, const std::string& job_id, job::Observer& observer) {
  return job::Coordinate(std::move(job), observer, [&](job::Coordinator& coordinator) {
    journal::Journal journal(coordinator.job().state_dir);
    const journal::JobRecord record = journal::JobLog(journal, job_id).Record();
    if (record.state == journal::JobState::kAborted) {
      throw Error(ErrorKind::kUsage, fmt::format("job {} was aborted", job_id),
                  "run its command again, to start a new job");
    }
    if (record.state == journal::JobState::kLoaded) {
      job::Account(journal::JobLog(journal, job_id), coordinator.summary());
      coordinator.summary().already_loaded = true;
      return;
    }
    coordinator.Resume(record);

    // The journal has no secrets, so only files can be read without the command.
    const std::vector<journal::FileRecord> files = journal.FilesOf(job_id, false);
    const auto is_file = [](const journal::FileRecord& file) { return file.input.repeatable; };
    // A job that reads Kafka never ends, since it holds the offsets for its next run.
    const auto is_kafka = [](const Slice& slice) { return source::IsKafka(slice.input.name); };
    const bool is_stream = record.request.stream.follow ||
                           std::ranges::any_of(coordinator.held().Positions(), is_kafka);
    const journal::JobLog& log = coordinator.held().log();
    const bool has_loaded = log.Record().commits > 0;
    if (is_stream && (record.request.stream.follow || (has_loaded && !log.HasBatches()))) {
      coordinator.reporter().Warn(
          "no commit is left to finish; run the job's own command to go on");
      return;
    }
    if (is_stream || !std::ranges::all_of(files, is_file) || (files.empty() && !has_loaded)) {
      throw Error(ErrorKind::kUsage,
                  fmt::format("job {} has input left to read, and only its own command can read it",
                              job_id),
                  fmt::format("run that command again, or give the job up with `partload abort {}`",
                              job_id));
    }
    std::vector<Input> inputs;
    for (const journal::FileRecord& file : files) {
      if (auto now =
              source::Restat(file.input, coordinator.job().secrets, coordinator.job().patience))
        inputs.push_back(*now);
    }
    LoadClaimed(coordinator, ClaimForBatchJob(coordinator, inputs));
  });
}

}  // namespace partload::run
