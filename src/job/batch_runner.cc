#include "job/batch_runner.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "job/account.h"
#include "read/stream/kafka.h"

namespace partload::job {
namespace {

// The same command in another folder names other files. A signature changes between runs.
std::string ArgumentForKey(const std::string& argument) {
  if (argument == "-") return argument;
  return Contains(argument, "://") ? read::PublicArgument(argument) : AbsolutePath(argument);
}

// A job that a stopped run had all but finished has committed what came through its pipes. Whether
// ours bring the same cannot be known, and a wrong guess would double rows or lose them.
void RefuseUnreadPipes(Session& session, const std::vector<Input>& inputs,
                       std::vector<Input> claimed) {
  const Job& job = session.job();
  const auto is_pipe = [&](const Input& input) { return IsPipe(job, input); };
  const auto unread = std::ranges::find_if(inputs, [&](const Input& input) {
    return is_pipe(input) && std::ranges::count(claimed, input.name, &Input::name) == 0;
  });
  if (!job.name.empty() || unread == inputs.end()) return;
  std::erase_if(claimed, is_pipe);
  LoadClaimed(session, std::move(claimed));
  throw Error(
      ErrorKind::kMismatch,
      fmt::format("an earlier run stopped while it committed its {}; that is now loaded, "
                  "and this run's input was not read",
                  read::IsStandardInput(unread->name) ? unread->label : "pipe " + unread->label),
      "if this is other data, run the command again; with --job-id, partload can tell");
}

}  // namespace

NamedInputs NameInputs(Job& job) {
  std::vector<std::string> arguments(job.inputs.size());
  std::ranges::transform(job.inputs, arguments.begin(), ArgumentForKey);
  return {JobKey(job, arguments),
          read::ListInputs(job.inputs, job.read, job.secrets, job.patience)};
}

std::vector<Input> ClaimForBatchJob(Session& session, const std::vector<Input>& inputs) {
  std::vector<Input> claimed = session.Claim(inputs);
  const Summary& summary = session.summary();
  commit::JobLog& log = session.held().log();
  if (summary.files_busy > 0) {
    const std::string message =
        "another process is loading " + FormatCount(summary.files_busy, "file");
    if (claimed.empty() && log.Record().commits == 0 && !log.HasBatches()) {
      throw Error(ErrorKind::kLocked, message + ", and there are no others", "wait for it");
    }
    session.reporter().Warn(message + " of these; leaving them to it");
  }
  // An earlier run may have claimed files that the arguments no longer match.
  std::set<std::string> names;
  for (const Input& input : claimed) names.insert(input.name);
  std::vector<Input> begun;
  for (commit::FileRecord& file : log.journal().FilesOf(log.id(), false)) {
    if (names.contains(file.input.name)) continue;
    if (file.state == commit::FileRecord::State::kClaimed) {
      log.Release(file.input.name);
    } else {
      begun.push_back(std::move(file.input));
    }
  }
  claimed.insert(claimed.begin(), begun.begin(), begun.end());
  return claimed;
}

void LoadClaimed(Session& session, std::vector<Input> claimed) {
  uint64_t bytes = 0;
  for (const Input& input : claimed) bytes += input.size;
  if (std::ranges::all_of(claimed, &Input::repeatable)) {
    session.reporter().ExpectBytes(bytes - std::min(bytes, StagedInputBytes(session.held().log())));
  }
  const std::string last_name = claimed.empty() ? "" : claimed.back().name;
  const std::unique_ptr<read::Batcher> batcher = session.Cut(std::move(claimed));
  if (commit::JobLog& log = session.held().log(); !log.HasBatches()) {
    if (const std::optional<Batch> first = batcher->Next()) {
      log.AddBatch(*first);
      // Such as one large gzip file, which cannot be split.
      const Slice& end = first->slices.back();
      if (end.last && end.input.name == last_name) session.UseOneWorker();
    }
  }
  for (bool more = true; more;) {
    more = session.Stage(batcher.get(), session.job().commit_every_bytes);
    session.Commit(!more);
  }
  session.Close();
}

Summary RunBatch(Job job, Observer& observer) {
  return RunSession(std::move(job), observer, [](Session& session) {
    session.Warm();
    const auto [key, inputs] = NameInputs(session.job());
    if (!session.Open(key, inputs)) return;
    std::vector<Input> claimed = ClaimForBatchJob(session, inputs);
    RefuseUnreadPipes(session, inputs, claimed);
    LoadClaimed(session, std::move(claimed));
  });
}

Summary ResumeJob(Job job, const std::string& job_id, Observer& observer) {
  return RunSession(std::move(job), observer, [&](Session& session) {
    commit::Journal journal(session.job().state_dir);
    const commit::JobRecord record = commit::JobLog(journal, job_id).Record();
    if (record.state == commit::JobState::kAborted) {
      throw Error(ErrorKind::kUsage, fmt::format("job {} was aborted", job_id),
                  "run its command again, to start a new job");
    }
    if (record.state == commit::JobState::kLoaded) {
      Account(commit::JobLog(journal, job_id), session.summary());
      session.summary().already_loaded = true;
      return;
    }
    session.Resume(record);

    // The journal has no secrets, so only files can be read without the command.
    const std::vector<commit::FileRecord> files = journal.FilesOf(job_id, false);
    const auto is_file = [](const commit::FileRecord& file) { return file.input.repeatable; };
    // A job that reads Kafka never ends, since it holds the offsets for its next run.
    const auto is_kafka = [](const Slice& slice) { return read::IsKafka(slice.input.name); };
    const bool is_stream =
        record.request.stream.follow || std::ranges::any_of(session.Positions(), is_kafka);
    const commit::JobLog& log = session.held().log();
    const bool has_loaded = log.Record().commits > 0;
    if (is_stream && (record.request.stream.follow || (has_loaded && !log.HasBatches()))) {
      session.reporter().Warn("no commit is left to finish; run the job's own command to go on");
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
    for (const commit::FileRecord& file : files) {
      if (auto now = read::Restat(file.input, session.job().secrets, session.job().patience))
        inputs.push_back(*now);
    }
    LoadClaimed(session, ClaimForBatchJob(session, inputs));
  });
}

}  // namespace partload::job
