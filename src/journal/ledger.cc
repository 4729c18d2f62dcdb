// A row's `kind` says what its `name` and `detail` hold:
//
//   request, plan    the job's key; the request, or the plan if it has changed
//   batch, manifest  a number that tells a commit's batches apart; the batch or its manifest
//   file             a file now loaded; its Input
//   spent            an input that can be read only once, now loaded; its Input
//   position         an unfinished input; its last Slice
//   finished         nothing; the job's RowCounts so far
//   totals           a table's key; a line for each shard and partition: rows, parts, bytes so far
//   ended            nothing; "loaded" or "aborted", or nothing from the first release
//
// A decision is the first four kinds and a finish the next five, each in one INSERT.
#include "journal/ledger.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/quote.h"
#include "base/text.h"
#include "model/json.h"

namespace partload::journal {
namespace {

std::string SqlList(const std::vector<std::string>& values) {
  std::vector<std::string> quoted(values.size());
  std::ranges::transform(values, quoted.begin(), SqlString);
  return "(" + Join(quoted, ", ") + ")";
}

bool IsName(const std::string& key) { return key.starts_with("name:"); }

uint64_t CommitsDecided(const JobRecord& job) {
  return job.commits + (job.state == JobState::kCommitting ? 1 : 0);
}

// How far a job has got once `batches` are committed.
std::vector<LedgerRow> ProgressRows(const JobLog& log, uint64_t commit,
                                    const std::vector<BatchRecord>& batches) {
  JobRecord job = log.Record();
  std::map<std::string, Slice> latest;
  for (const Slice& slice : log.Positions()) latest[slice.input.name] = slice;
  for (const BatchRecord& record : batches) {
    job.rows += record.manifest->rows;
    for (const Slice& slice : record.batch.slices) latest[slice.input.name] = slice;
  }
  std::vector<LedgerRow> rows = {{job.id, commit, "finished", "", ToJson(job.rows)},
                                 {job.id, commit, "totals"}};
  for (const PartitionTotal& total : log.Totals()) {
    if (total.table != rows.back().name) rows.push_back({job.id, commit, "totals", total.table});
    rows.back().detail += fmt::format("{} {} {} {} {}\n", total.shard, total.partition_id,
                                      total.rows, total.parts, total.bytes);
  }
  for (const auto& [name, slice] : latest) {
    if (!slice.last) {
      rows.push_back({job.id, commit, "position", name, ToJson(slice)});
    } else if (slice.input.repeatable || !job.request.stream.follow) {
      const char* kind = slice.input.repeatable ? "file" : "spent";
      rows.push_back({job.id, commit, kind, name, ToJson(slice.input)});
    }
  }
  return rows;
}

void ParseTotals(const LedgerRow& row, std::vector<PartitionTotal>& totals) {
  for (const std::string& line : Split(row.detail, '\n')) {
    const std::vector<std::string> words = Split(line, ' ');
    if (words.empty()) continue;
    totals.push_back({std::stoi(words.at(0)), words.at(1), std::stoull(words.at(2)),
                      std::stoull(words.at(3)), std::stoull(words.at(4)), row.name});
  }
}

}  // namespace

// One job, as of its latest rows.
struct Ledger::StoredJob {
  JobRecord record;  // Its state is kCommitting if the last commit has not finished.
  std::string ending;
  std::vector<PartitionTotal> totals;
  std::map<std::string, Slice> positions;
  std::map<std::string, Input> spent;
  // Of the last commit, by batch number.
  std::map<uint64_t, Batch> batches;
  std::map<uint64_t, Manifest> manifests;

  std::vector<Slice> slices() const {
    std::vector<Slice> all;
    all.reserve(positions.size());
    for (const auto& [name, slice] : positions) all.push_back(slice);
    for (const auto& [number, batch] : batches) {
      all.insert(all.end(), batch.slices.begin(), batch.slices.end());
    }
    return all;
  }

  void AddTo(Journal& journal, TableKey table) const;
};

void Ledger::StoredJob::AddTo(Journal& journal, TableKey table) const {
  if (journal.FindJob(record.id)) return;
  JobRecord staging = record;
  staging.table = table;
  staging.state = JobState::kStaging;
  journal.AddJob(staging);
  JobLog log(journal, record.id);
  std::set<std::string> known;
  const auto add_file = [&](const Input& input, FileRecord::State state) {
    const bool of_stream = !input.repeatable && record.request.stream.follow;
    if (!of_stream && known.insert(input.name).second)
      journal.AddFile(table, {input, record.id, state});
  };
  for (const auto& [name, input] : spent) add_file(input, FileRecord::State::kLoaded);
  for (const auto& [name, slice] : positions) {
    add_file(slice.input, FileRecord::State::kStarted);
    log.SetPosition(slice);
  }
  for (const PartitionTotal& total : totals) log.SetTotal(total);
  for (const auto& [number, batch] : batches) log.AddBatch(batch);
  if (record.state != JobState::kCommitting) {
    // The batches were added only so that later ones get higher numbers.
    log.ForgetBatches();
    if (record.state == JobState::kLoaded) log.End(JobState::kLoaded, false);
    return;
  }
  for (const Slice& slice : slices()) add_file(slice.input, FileRecord::State::kStarted);
  for (const auto& [number, manifest] : manifests) log.SetManifest(manifest);
  log.Decide();
  // How far the commit got went with the journal, so any part may have been sent.
  std::vector<PartRecord> parts = log.Parts();
  for (PartRecord& part : parts) part.state = PartState::kIntent;
  log.Save(parts);
}

Ledger::StoredJob Ledger::ReadJob(const std::string& job_id) {
  const std::string mine = " AND job = " + SqlString(job_id);
  StoredJob job{.record = {.id = job_id}};
  uint64_t decided = 0;
  for (const LedgerRow& row : table_.ReadLatest(
           "kind IN ('request', 'plan', 'finished', 'totals', 'spent', 'ended')" + mine)) {
    if (row.kind == "request") {
      decided = row.commit;
      job.record.key = row.name;
      job.record.request = FromJson<Job>(row.detail);
    } else if (row.kind == "finished") {
      job.record.commits = row.commit;
      job.record.rows = FromJson<RowCounts>(row.detail);
    }
    if (row.kind == "plan") job.record.plan = FromJson<Plan>(row.detail);
    if (row.kind == "totals") ParseTotals(row, job.totals);
    if (row.kind == "spent") job.spent[row.name] = FromJson<Input>(row.detail);
    if (row.kind == "ended") job.ending = row.detail;
  }
  const bool finished = decided == job.record.commits;
  if (!finished) job.record.state = JobState::kCommitting;
  for (const LedgerRow& row :
       table_.Read(fmt::format("((kind IN ('batch', 'manifest') AND commit_number = {}) OR "
                               "(kind = 'position' AND commit_number = {})){}",
                               decided, job.record.commits, mine))) {
    if (row.kind == "position") {
      const Slice slice = FromJson<Slice>(row.detail);
      if (slice.end >= job.positions[row.name].end) job.positions[row.name] = slice;
    } else if (row.kind == "manifest") {
      const Manifest manifest = FromJson<Manifest>(row.detail);
      job.manifests[manifest.batch] = manifest;
    } else {
      const Batch batch = FromJson<Batch>(row.detail);
      job.batches[batch.number] = batch;
    }
  }
  // The first release wrote no rows of the kind `spent`.
  for (const Slice& slice : job.slices()) {
    if (finished && slice.last && !slice.input.repeatable)
      job.spent[slice.input.name] = slice.input;
  }
  return job;
}

void Ledger::WriteWithRequest(const JobRecord& job, uint64_t commit, std::vector<LedgerRow> rows) {
  rows.push_back({job.id, commit, "request", job.key, ToJson(job.request)});
  std::string plan = ToJson(job.plan);
  if (plan != recorded_plan_) rows.push_back({job.id, commit, "plan", job.key, plan});
  table_.Write(rows);
  recorded_plan_ = std::move(plan);
}

void Ledger::RecordDecision(const JobLog& log) {
  const JobRecord job = log.Record();
  const uint64_t commit = job.commits + 1;
  std::vector<LedgerRow> rows;
  for (const BatchRecord& record : log.Batches()) {
    // Each commit uses the same names, so that its rows replace the last one's.
    const std::string name = std::to_string(rows.size() / 2);
    rows.push_back({job.id, commit, "batch", name, ToJson(record.batch)});
    rows.push_back({job.id, commit, "manifest", name, ToJson(*record.manifest)});
  }
  WriteWithRequest(job, commit, std::move(rows));
}

void Ledger::RecordFinish(const JobLog& log) {
  table_.Write(ProgressRows(log, log.Record().commits + 1, log.Batches()));
}

void Ledger::RecordPositions(const JobLog& log) {
  const JobRecord job = log.Record();
  PARTLOAD_CHECK(job.state == JobState::kStaging);
  WriteWithRequest(job, job.commits, ProgressRows(log, job.commits, {}));
}

void Ledger::RecordEnd(const JobLog& log, JobState state) {
  // A name counts as loaded even if its job had no rows.
  if (state == JobState::kLoaded && log.Record().commits == 0) RecordPositions(log);
  table_.Write({{log.id(), 0, "ended", "", NameOf(state)}});
}

bool Ledger::IsFinished(const JobLog& log) {
  return !table_
              .ReadLatest(fmt::format("kind = 'finished' AND job = {} AND commit_number > {}",
                                      SqlString(log.id()), log.Record().commits))
              .empty();
}

bool Ledger::IsCommitting(const std::string& job_id) {
  std::map<std::string, uint64_t> latest;
  for (const LedgerRow& row : table_.ReadLatest(
           "kind IN ('request', 'finished', 'ended') AND job = " + SqlString(job_id))) {
    latest[row.kind] = row.commit;
  }
  return !latest.contains("ended") && latest["request"] > latest["finished"];
}

std::vector<LedgerRow> Ledger::LoadsOf(const std::vector<std::string>& names) {
  // A longer list could pass the server's max_query_size. For so many, reading all is no waste.
  constexpr size_t kLongestList = 100 * kKiB;
  if (names.empty()) return {};
  const std::string list = SqlList(names);
  std::vector<LedgerRow> rows = table_.Read(
      list.size() > kLongestList ? "kind = 'file'" : "kind = 'file' AND name IN " + list);
  const std::set<std::string> wanted(names.begin(), names.end());
  std::erase_if(rows, [&](const LedgerRow& row) { return !wanted.contains(row.name); });
  return rows;
}

std::vector<LedgerRow> Ledger::RequestsOfOpenJobs() {
  std::vector<LedgerRow> requests = table_.ReadLatest(
      fmt::format("kind = 'request' AND job NOT IN (SELECT job FROM {} WHERE kind = 'ended')",
                  table_.SqlTableName()));
  if (requests.empty()) return requests;
  // A replica that was down has missed some ends.
  std::vector<std::string> jobs(requests.size());
  std::ranges::transform(requests, jobs.begin(), &LedgerRow::job);
  for (const LedgerRow& end : table_.Read("kind = 'ended' AND job IN " + SqlList(jobs))) {
    std::erase_if(requests, [&](const LedgerRow& request) { return request.job == end.job; });
  }
  return requests;
}

// Only for a key that is a name. The job has ended.
std::optional<Ledger::StoredJob> Ledger::JobThatLoaded(const std::string& key) {
  if (!IsName(key)) return std::nullopt;
  for (const LedgerRow& request :
       table_.ReadLatest("kind = 'request' AND name = " + SqlString(key))) {
    if (table_.Read("kind = 'ended' AND job = " + SqlString(request.job)).empty()) continue;
    StoredJob job = ReadJob(request.job);
    // The first release did not say how a job ended. One that was aborted between commits had
    // files, which the ledger knows one by one.
    const bool seems_loaded = job.ending.empty() && job.record.state != JobState::kCommitting &&
                              std::ranges::none_of(job.slices(), [](const Slice& slice) {
                                return slice.input.repeatable;
                              });
    if (job.ending != NameOf(JobState::kLoaded) && !seems_loaded) continue;
    job.record.state = JobState::kLoaded;
    return job;
  }
  return std::nullopt;
}

std::string Ledger::WorkDoneElsewhere(const JobLog& log) {
  const JobRecord job = log.Record();
  std::map<std::string, Slice> first;
  std::vector<std::string> names;
  for (const BatchRecord& record : log.Batches()) {
    for (const Slice& slice : record.batch.slices) {
      const bool loads_once = slice.input.repeatable && !job.request.loads_regardless();
      if (loads_once && first.emplace(slice.input.name, slice).second)
        names.push_back(slice.input.name);
    }
  }
  if (const std::vector<LedgerRow> loads = LoadsOf(names); !loads.empty()) {
    return first.at(loads[0].name).input.label;
  }
  if (job.commits == 0 && JobThatLoaded(job.key)) return "the job " + job.request.name;
  for (const LedgerRow& request : RequestsOfOpenJobs()) {
    const std::optional<JobRecord> known = log.journal().FindJob(request.job);
    if (known && request.commit <= CommitsDecided(*known)) continue;
    if (IsName(job.key) && request.name == job.key) return "the job " + job.request.name;
    for (const Slice& theirs : ReadJob(request.job).slices()) {
      const auto ours = first.find(theirs.input.name);
      if (ours == first.end()) continue;
      if (theirs.last || theirs.end > ours->second.begin) return theirs.input.label;
    }
  }
  return "";
}

// Another machine may have gone on with one of our jobs. Then what we know of it is out of date.
void Ledger::ForgetOvertakenJobs(Journal& journal, TableKey table) {
  for (const JobRecord& job : journal.Jobs(0)) {
    if (job.table != table) continue;
    const std::string later = fmt::format("kind = 'request' AND job = {} AND commit_number > {}",
                                          SqlString(job.id), CommitsDecided(job));
    if (table_.ReadLatest(later).empty()) continue;
    journal.Transaction([&] {
      if (!journal.IsHeld(job.id)) JobLog(journal, job.id).Forget();
    });
  }
}

void Ledger::ImportJobs(Journal& journal, TableKey table, const std::string& key) {
  ForgetOvertakenJobs(journal, table);
  if (const std::optional<StoredJob> job = JobThatLoaded(key)) {
    journal.Transaction([&] { job->AddTo(journal, table); });
  }
  for (const LedgerRow& request : RequestsOfOpenJobs()) {
    if (journal.FindJob(request.job)) continue;
    const StoredJob job = ReadJob(request.job);
    journal.Transaction([&] { job.AddTo(journal, table); });
  }
}

void Ledger::ImportFiles(Journal& journal, TableKey table, const std::vector<Input>& inputs) {
  std::vector<std::string> names(inputs.size());
  std::ranges::transform(inputs, names.begin(), &Input::name);
  const std::vector<LedgerRow> loads = LoadsOf(names);
  journal.Transaction([&] {
    for (const LedgerRow& load : loads) {
      const auto is_it = [&](const FileRecord& file) {
        return file.job_id == load.job && file.state == FileRecord::State::kLoaded;
      };
      if (std::ranges::any_of(journal.FilesNamed(table, load.name), is_it)) continue;
      journal.AddFile(table, {FromJson<Input>(load.detail), load.job, FileRecord::State::kLoaded});
    }
  });
}

}  // namespace partload::journal
