#include "job/claims.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "job/roll_forward.h"
#include "source/lake/tables.h"
#include "source/query.h"

namespace partload::job {
namespace {

using journal::FileRecord;
using FileState = journal::FileRecord::State;

bool SameVersion(const Input& a, const Input& b) {
  return a.size == b.size && a.version == b.version;
}

class Sorter {
 public:
  Sorter(journal::Journal& journal, journal::TableKey table, const std::string& job_id,
         bool regardless)
      : journal_(journal), table_(table), job_id_(job_id), regardless_(regardless) {}

  // Standard input and queries are remembered only within their own job.
  std::vector<journal::FileRecord> RecordsOf(const Input& input) {
    if (input.repeatable) return journal_.FilesNamed(table_, input.name);
    std::vector<journal::FileRecord> own = journal_.FilesOf(job_id_, true);
    std::erase_if(own,
                  [&](const journal::FileRecord& file) { return file.input.name != input.name; });
    return own;
  }

  void Sort(const Input& input, SortedInputs& sorted) {
    bool loaded = false;
    bool busy = false;
    bool changed = false;
    bool resumed = false;
    std::set<std::string> stopped;
    for (const journal::FileRecord& file : RecordsOf(input)) {
      const bool own = file.job_id == job_id_;
      const bool same = SameVersion(file.input, input);
      if (file.state == FileState::kLoaded) {
        loaded |= same && (own || !regardless_);
        changed |= !same;
      } else if (own) {
        resumed |= same;
        changed |= !same && file.state == FileState::kStarted;
      } else if (IsRunning(file.job_id)) {
        busy = true;
      } else {
        stopped.insert(file.job_id);
        resumed |= same && file.state == FileState::kStarted;
        changed |= !same && file.state == FileState::kStarted;
      }
    }
    if (loaded) return sorted.loaded.push_back(input);
    if (busy && !regardless_) return sorted.busy.push_back(input);
    if (changed && !resumed && !regardless_) return sorted.changed.push_back(input);
    sorted.wanted.push_back(input);
    sorted.stopped_jobs.merge(stopped);
  }

 private:
  bool IsRunning(const std::string& job_id) {
    if (!running_.contains(job_id)) running_[job_id] = journal_.IsHeld(job_id);
    return running_[job_id];
  }

  journal::Journal& journal_;
  const journal::TableKey table_;
  const std::string& job_id_;
  const bool regardless_;
  std::map<std::string, bool> running_;
};

std::map<std::string, uint64_t> PositionsByName(const journal::JobLog& log) {
  std::map<std::string, uint64_t> positions;
  for (const Slice& slice : log.Positions()) positions[slice.input.name] = slice.end;
  return positions;
}

// Afterwards `other` has no claim on any of `inputs`.
void TakeOverFiles(HeldJob& job, HeldJob& other, const std::vector<Input>& inputs) {
  std::set<std::string> names;
  for (const Input& input : inputs) names.insert(input.name);
  journal::Journal& journal = job.log().journal();
  std::map<std::string, uint64_t> ours = PositionsByName(job.log());
  std::map<std::string, uint64_t> theirs = PositionsByName(other.log());
  journal.Transaction([&] {
    for (const journal::FileRecord& file : journal.FilesOf(other.id(), false)) {
      const std::string& name = file.input.name;
      if (!names.contains(name)) continue;
      const bool matters = file.state == FileState::kStarted && !job.request().loads_regardless();
      if (matters && !theirs.contains(name)) {
        throw Error(ErrorKind::kCheck,
                    fmt::format("job {} was aborted while it committed {}, so the table may have "
                                "some of its rows",
                                other.id(), file.input.label),
                    "delete those rows, then load it with --again");
      }
      if (matters && theirs[name] > ours[name]) {
        job.log().Release(name);
        job.log().TakeOver(name, other.id());
      } else {
        other.log().Release(name);
      }
    }
  });
}

void SettleStoppedJob(HeldJob& job, const std::string& id, const Plan& now,
                      const std::vector<Input>& inputs) {
  Services& services = job.services();
  std::optional<File> lock = services.journal.TryLock(id);
  const std::optional<journal::JobRecord> record = services.journal.FindJob(id);
  if (!lock || !record) return;
  HeldJob other(services, id, std::move(*lock));
  if (record->state == journal::JobState::kCommitting) {
    RollForward(other, now);
  } else if (record->open()) {
    services.reporter.Note(fmt::format("taking over files from job {}, which has stopped", id));
    Plan plan = *other.plan();
    placement::UpdateReplicas(plan, now);
    other.SetPlan(std::move(plan));
    other.Discard();
  }
  TakeOverFiles(job, other, inputs);
  if (!record->open() || !services.journal.FilesOf(id, false).empty()) return;
  const bool loaded_some = !services.journal.FilesOf(id, true).empty();
  other.End(loaded_some ? journal::JobState::kLoaded : journal::JobState::kAborted, true);
}

// Returns false, with nothing changed, if the job has batches of a file that has since changed.
bool RecordClaims(HeldJob& job, journal::TableKey table, const std::vector<Input>& wanted) {
  journal::Journal& journal = job.log().journal();
  std::map<std::string, journal::FileRecord> own;
  for (journal::FileRecord& file : journal.FilesOf(job.id(), false))
    own[file.input.name] = std::move(file);
  const auto is_stale = [&](const Input& input) {
    const auto found = own.find(input.name);
    return found != own.end() && !SameVersion(found->second.input, input);
  };
  const auto spoils_batches = [&](const Input& input) {
    return is_stale(input) && own[input.name].state == FileState::kStarted;
  };
  if (std::ranges::any_of(wanted, spoils_batches) && job.log().HasBatches()) return false;
  for (const Input& input : wanted) {
    if (is_stale(input)) job.log().Release(input.name);
    if (is_stale(input) || !own.contains(input.name)) journal.AddFile(table, {input, job.id()});
  }
  return true;
}

// A file that this job began on may since have been loaded by another, with --again or on another
// machine.
void ReleaseLoaded(HeldJob& job, const std::vector<Input>& loaded) {
  std::set<std::string> names;
  for (const Input& input : loaded) names.insert(input.name);
  for (const journal::FileRecord& file : job.log().journal().FilesOf(job.id(), false)) {
    if (!names.contains(file.input.name)) continue;
    if (job.log().HasBatches()) job.Discard();
    job.log().Release(file.input.name);
  }
}

}  // namespace

SortedInputs SortInputs(journal::Journal& journal, journal::TableKey table,
                        const std::string& job_id, bool regardless,
                        const std::vector<Input>& inputs) {
  SortedInputs sorted;
  journal.Transaction([&] {
    Sorter sorter(journal, table, job_id, regardless);
    for (const Input& input : inputs) sorter.Sort(input, sorted);
  });
  return sorted;
}

SortedInputs ClaimInputs(HeldJob& job, const Plan& now, const std::vector<Input>& inputs) {
  // Each round settles every stopped job that it sees, so more are needed only if more stop.
  constexpr int kMostRounds = 10;
  journal::Journal& journal = job.log().journal();
  const journal::TableKey table = job.log().Record().table;
  for (int round = 0; round < kMostRounds; ++round) {
    SortedInputs sorted;
    bool claimed = false;
    journal.Transaction([&] {
      sorted = SortInputs(journal, table, job.id(), job.request().loads_regardless(), inputs);
      if (!sorted.changed.empty()) throw ChangedFiles(sorted.changed);
      claimed = sorted.stopped_jobs.empty() && RecordClaims(job, table, sorted.wanted);
    });
    if (claimed) {
      ReleaseLoaded(job, sorted.loaded);
      return sorted;
    }
    if (sorted.stopped_jobs.empty()) job.Discard();
    for (const std::string& id : sorted.stopped_jobs) SettleStoppedJob(job, id, now, sorted.wanted);
  }
  throw Error(ErrorKind::kLocked, "other processes keep taking and leaving these files");
}

void RefuseOtherQuery(journal::Journal& journal, const journal::JobRecord& earlier,
                      const std::vector<Input>& inputs) {
  if (inputs.empty() || earlier.state == journal::JobState::kAborted) return;
  for (const journal::FileRecord& file : journal.FilesOf(earlier.id, true)) {
    const bool of_query = source::IsQuery(file.input) || source::IsQuery(inputs[0]);
    if (!of_query || file.input.name == inputs[0].name) continue;
    throw Error(ErrorKind::kCheck,
                fmt::format("--job-id {} was used for {}", earlier.request.name,
                            !source::IsQuery(file.input) ? "files"
                            : source::IsQuery(inputs[0]) ? "another query"
                                                         : "a query"),
                "give this load another --job-id");
  }
}

Error ChangedFiles(const std::vector<Input>& changed) {
  if (const auto lake = std::ranges::find_if(changed, source::IsLake); lake != changed.end()) {
    return {
        ErrorKind::kCheck,
        lake->label + " is another snapshot than the one that was loaded or partly staged",
        "load it with --replace-partitions, or with --again, which keeps any rows loaded before"};
  }
  constexpr size_t kMostNamed = 10;
  std::vector<std::string> labels;
  for (size_t i = 0; i < std::min(changed.size(), kMostNamed); ++i)
    labels.push_back(changed[i].label);
  if (changed.size() > kMostNamed)
    labels.push_back(fmt::format("{} more", changed.size() - kMostNamed));
  return {ErrorKind::kCheck,
          fmt::format("{} changed after being loaded or partly staged", Join(labels, ", ")),
          "leave it out, or load it whole with --again, which keeps any rows loaded before"};
}

}  // namespace partload::job
