// A row's `kind` says what its `name` and `detail` hold:
//
//   request, plan    the job's key; the request or the plan
//   batch, manifest  the batch's number; it or its manifest
//   file             a file now loaded; its Input
//   position         an unfinished input; its last Slice
//   finished         nothing; the job's RowCounts so far
//   totals           nothing; a line for each shard and partition: rows, parts and bytes so far
//   ended            nothing
//
// A decision is the first four kinds and a finish the next four, each in one INSERT.
#include "commit/ledger.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/quote.h"
#include "base/text.h"
#include "cluster/discover.h"
#include "plan/json.h"

namespace partload::commit {

namespace {

void ImportTotals(const std::string& lines, JobLog& log) {
  for (const std::string& line : Split(lines, '\n')) {
    const std::vector<std::string> words = Split(line, ' ');
    if (words.empty()) continue;
    log.SetTotal({std::stoi(words.at(0)), words.at(1), std::stoull(words.at(2)),
                  std::stoull(words.at(3)), std::stoull(words.at(4))});
  }
}

}  // namespace

Ledger::Ledger(const cluster::Servers& servers, const Layout& layout, const std::string& name,
               std::vector<std::string> table_ids)
    : servers_(servers),
      database_(layout.shards.at(0).replicas.at(0).database),
      name_(name),
      target_(layout.target.database + "." + layout.target.name),
      table_ids_(std::move(table_ids)) {
  if (const size_t dot = name.find('.'); dot != name.npos) {
    database_ = name.substr(0, dot);
    name_ = name.substr(dot + 1);
  }
  for (const Replica& replica : layout.shards[0].replicas) endpoints_.push_back(replica.endpoint);
}

void Ledger::Create() {
  for (const std::string& endpoint : endpoints_) {
    try {
      cluster::Client client = servers_.Connect(endpoint);
      // A user who was given the table need not have the right to create one.
      if (client.SelectValue("EXISTS TABLE " + SqlName(database_, name_)) == "1") continue;
      client.Send(
          {.sql = fmt::format(
               "CREATE TABLE IF NOT EXISTS {} (time DateTime DEFAULT now(), target String, "
               "table_ids String, job String, commit_number UInt64, kind String, name "
               "String, detail String) ENGINE = MergeTree ORDER BY (kind, job, commit_number)",
               SqlName(database_, name_))});
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kTemporary) throw error.Within("cannot create the ledger");
    }
  }
}

void Ledger::Write(const std::vector<Entry>& entries) {
  std::string rows;
  for (const Entry& entry : entries) {
    rows += fmt::format("({},{},{},{},{},{},{})\n", SqlString(target_),
                        SqlString(Join(table_ids_, " ")), SqlString(entry.job), entry.commit,
                        SqlString(entry.kind), SqlString(entry.name), SqlString(entry.detail));
  }
  // One copy is enough, since reading needs them all.
  size_t failures = 0;
  for (const std::string& endpoint : endpoints_) {
    try {
      servers_.Connect(endpoint).Send(
          {.sql = fmt::format("INSERT INTO {} (target, table_ids, job, commit_number, kind, name, "
                              "detail) FORMAT Values",
                              SqlName(database_, name_)),
           .body = rows});
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kTemporary || ++failures == endpoints_.size()) {
        throw error.Within("cannot write to the ledger");
      }
    }
  }
}

std::vector<Ledger::Entry> Ledger::Read(const std::string& condition) {
  std::set<cluster::Row> rows;
  std::optional<Error> failure;
  bool replicated = false;
  for (const std::string& endpoint : endpoints_) {
    try {
      cluster::Client client = servers_.Connect(endpoint);
      const std::string engine = client.SelectValue(
          fmt::format("SELECT engine FROM system.tables WHERE database = {} AND name = {}",
                      SqlString(database_), SqlString(name_)));
      if (engine.empty()) continue;
      for (cluster::Row& row : client.Select(fmt::format(
               "SELECT table_ids, job, commit_number, kind, name, detail FROM {} WHERE {}",
               SqlName(database_, name_), condition))) {
        rows.insert(std::move(row));
      }
      replicated |= engine.starts_with("Replicated");
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kTemporary) throw error.Within("cannot read the ledger");
      failure = error.Within("cannot read the ledger");
    }
  }
  if (failure && !replicated) throw Error(*failure);

  std::vector<Entry> entries;
  for (const cluster::Row& row : rows) {
    const bool ours = std::ranges::any_of(Split(row[0], ' '), [&](const std::string& id) {
      return std::ranges::any_of(table_ids_,
                                 [&](const auto& own) { return cluster::SameTableId(id, own); });
    });
    if (ours)
      entries.push_back({row[1], ParseUnsigned(row[2]).value_or(0), row[3], row[4], row[5]});
  }
  std::ranges::stable_sort(entries, {}, &Entry::commit);
  return entries;
}

void Ledger::RecordDecision(const JobLog& log) {
  const JobRecord job = log.Record();
  const uint64_t commit = job.commits + 1;
  std::vector<Entry> entries = {{job.id, commit, "request", job.key, ToJson(job.request)},
                                {job.id, commit, "plan", job.key, ToJson(job.plan)}};
  for (const BatchRecord& record : log.Batches()) {
    const std::string number = std::to_string(record.batch.number);
    entries.push_back({job.id, commit, "batch", number, ToJson(record.batch)});
    entries.push_back({job.id, commit, "manifest", number, ToJson(*record.manifest)});
  }
  Write(entries);
}

void Ledger::RecordFinish(const JobLog& log) {
  JobRecord job = log.Record();
  const uint64_t commit = job.commits + 1;
  std::map<std::string, Slice> latest;
  for (const Slice& slice : log.Positions()) latest[slice.input.name] = slice;
  for (const BatchRecord& record : log.Batches()) {
    job.rows += record.manifest->rows;
    for (const Slice& slice : record.batch.slices) latest[slice.input.name] = slice;
  }
  std::vector<Entry> entries = {{job.id, commit, "finished", "", ToJson(job.rows)}};
  entries.push_back({job.id, commit, "totals"});
  for (const PartitionTotal& total : log.Totals()) {
    entries.back().detail += fmt::format("{} {} {} {} {}\n", total.shard, total.partition_id,
                                         total.rows, total.parts, total.bytes);
  }
  for (const auto& [name, slice] : latest) {
    if (!slice.last) {
      entries.push_back({job.id, commit, "position", name, ToJson(slice)});
    } else if (slice.input.repeatable) {
      entries.push_back({job.id, commit, "file", name, ToJson(slice.input)});
    }
  }
  Write(entries);
}

void Ledger::RecordEnd(const std::string& job_id) { Write({{job_id, 0, "ended"}}); }

bool Ledger::IsFinished(const JobLog& log) {
  return !Read(fmt::format("kind = 'finished' AND job = {} AND commit_number = {}",
                           SqlString(log.id()), log.Record().commits + 1))
              .empty();
}

bool Ledger::IsCommitting(const std::string& job_id) {
  std::map<std::string, uint64_t> latest;
  for (const Entry& entry :
       Read("kind IN ('request', 'finished', 'ended') AND job = " + SqlString(job_id))) {
    latest[entry.kind] = entry.commit;
  }
  return !latest.contains("ended") && latest["request"] > latest["finished"];
}

std::string Ledger::FileOfAnotherJob(const JobLog& log) {
  std::map<std::string, Slice> first;
  for (const BatchRecord& record : log.Batches()) {
    for (const Slice& slice : record.batch.slices) {
      if (slice.input.repeatable) first.emplace(slice.input.name, slice);
    }
  }
  if (first.empty()) return "";
  // What was there when the job began has been imported. A day allows for a wrong clock.
  constexpr int64_t kMarginSeconds = 24 * 3600;
  for (const Entry& entry : Read(fmt::format("kind = 'batch' AND toUInt32(time) >= {}",
                                             log.Record().created - kMarginSeconds))) {
    for (const Slice& theirs : FromJson<Batch>(entry.detail).slices) {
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
    const uint64_t decided = job.commits + (job.state == JobState::kCommitting ? 1 : 0);
    const std::string later = fmt::format("kind = 'request' AND job = {} AND commit_number > {}",
                                          SqlString(job.id), decided);
    if (Read(later).empty()) continue;
    journal.Transaction([&] {
      if (!journal.IsHeld(job.id)) JobLog(journal, job.id).Forget();
    });
  }
}

void Ledger::Import(Journal& journal, TableKey table) {
  ForgetOvertakenJobs(journal, table);
  const std::vector<Entry> entries =
      Read("kind IN ('file', 'ended') OR (kind = 'request' AND commit_number = 1)");
  std::set<std::string> unfinished;
  for (const Entry& entry : entries) {
    if (entry.kind == "request") unfinished.insert(entry.job);
  }
  journal.Transaction([&] {
    for (const Entry& entry : entries) {
      if (entry.kind == "ended") unfinished.erase(entry.job);
      if (entry.kind != "file") continue;
      const auto is_it = [&](const FileRecord& file) {
        return file.job_id == entry.job && file.state == FileRecord::State::kLoaded;
      };
      if (std::ranges::any_of(journal.FilesNamed(table, entry.name), is_it)) continue;
      journal.AddFile(table,
                      {FromJson<Input>(entry.detail), entry.job, FileRecord::State::kLoaded});
    }
  });
  for (const std::string& job_id : unfinished) {
    if (!journal.FindJob(job_id)) ImportJob(journal, table, job_id);
  }
}

void Ledger::ImportJob(Journal& journal, TableKey table, const std::string& job_id) {
  const std::string mine = "job = " + SqlString(job_id);
  const uint64_t latest = Read("kind = 'request' AND " + mine).back().commit;
  const std::vector<Entry> entries =
      Read(fmt::format("{} AND commit_number >= {}", mine, latest - 1));
  JobRecord job{.id = job_id, .table = table};
  for (const Entry& entry : entries) {
    if (entry.kind == "request") {
      job.key = entry.name;
      job.request = FromJson<Job>(entry.detail);
    }
    if (entry.kind == "plan") job.plan = FromJson<Plan>(entry.detail);
    if (entry.kind != "finished") continue;
    job.commits = entry.commit;
    job.rows = FromJson<RowCounts>(entry.detail);
  }
  journal.Transaction([&] {
    if (journal.FindJob(job_id)) return;
    journal.AddJob(job);
    JobLog log(journal, job_id);
    std::set<std::string> claimed;
    const auto claim = [&](const Input& input) {
      if (!input.repeatable || !claimed.insert(input.name).second) return;
      journal.AddFile(table, {input, job_id, FileRecord::State::kStarted});
    };
    std::set<uint64_t> numbers;
    for (const Entry& entry : entries) {
      if (entry.kind == "position" && entry.commit == job.commits) {
        const Slice slice = FromJson<Slice>(entry.detail);
        claim(slice.input);
        log.SetPosition(slice);
      } else if (entry.kind == "totals" && entry.commit == job.commits) {
        ImportTotals(entry.detail, log);
      } else if (entry.kind == "batch" && entry.commit == latest) {
        const Batch batch = FromJson<Batch>(entry.detail);
        if (numbers.insert(batch.number).second) log.AddBatch(batch);
        if (latest == job.commits) continue;
        for (const Slice& slice : batch.slices) claim(slice.input);
      }
    }
    // The finished commit's batches were added only so that later ones get higher numbers.
    if (latest == job.commits) return log.ForgetBatches();
    for (const Entry& entry : entries) {
      if (entry.kind == "manifest" && entry.commit == latest) {
        log.SetManifest(FromJson<Manifest>(entry.detail));
      }
    }
    log.Decide();
    // How far the commit got went with the journal, so any part may have been sent.
    std::vector<PartRecord> parts = log.Parts();
    for (PartRecord& part : parts) part.state = PartState::kIntent;
    log.Save(parts);
  });
}

}  // namespace partload::commit
