#include "journal/job_log.h"

#include <algorithm>
#include <ctime>
#include <tuple>

#include "base/error.h"
#include "base/text.h"
#include "model/json.h"

namespace partload::journal {

// In every statement, ?1 is the job.
std::vector<SqlRow> JobLog::Run(const std::string& sql, SqlRow parameters) const {
  parameters.insert(parameters.begin(), id_);
  return journal_.database_.Run(sql, parameters);
}

JobLog JobLog::ForTable(const std::string& key) const {
  JobLog log(journal_, id_);
  log.table_ = key;
  return log;
}

JobRecord JobLog::Record() const {
  const std::optional<JobRecord> record = journal_.FindJob(id_);
  PARTLOAD_CHECK(record.has_value());
  return *record;
}

bool JobLog::IsIn(JobState state) const {
  return !Run("SELECT 1 FROM jobs WHERE id = ?1 AND state = ?2", {NameOf(state)}).empty();
}

void JobLog::SetState(JobState state) {
  Run("UPDATE jobs SET state = ?2, updated = ?3 WHERE id = ?1",
      {NameOf(state), std::time(nullptr)});
}

void JobLog::SetPlan(const Plan& plan, const Job& request) {
  Run("UPDATE jobs SET plan = ?2, request = ?3 WHERE id = ?1", {ToJson(plan), ToJson(request)});
}

uint64_t JobLog::AddBatch(Batch batch) {
  journal_.Transaction([&] {
    const uint64_t last = Run("SELECT last_batch FROM jobs WHERE id = ?1")[0][0].number();
    if (batch.number == 0) batch.number = last + 1;
    Run("UPDATE jobs SET last_batch = max(last_batch, ?2) WHERE id = ?1", {batch.number});
    Run("INSERT INTO batches (job, number, batch) VALUES (?1, ?2, ?3)",
        {batch.number, ToJson(batch)});
    for (const Slice& slice : batch.slices) {
      Run("UPDATE files INDEXED BY files_by_name SET state = 'started' WHERE job = ?1 AND "
          "state = 'claimed' AND name = ?2 AND tbl = (SELECT tbl FROM jobs WHERE id = ?1)",
          {slice.input.name});
    }
  });
  return batch.number;
}

uint64_t JobLog::StartAttempt(uint64_t batch) {
  const std::vector<SqlRow> rows =
      Run("UPDATE batches SET attempts = attempts + 1 WHERE job = ?1 AND number = ?2 RETURNING "
          "attempts",
          {batch});
  PARTLOAD_CHECK(rows.size() == 1);
  return rows[0][0].number();
}

void JobLog::SetManifest(const Manifest& manifest) {
  Run("UPDATE batches SET manifest = ?3 WHERE job = ?1 AND number = ?2",
      {manifest.batch, ToJson(manifest)});
}

void JobLog::ForgetManifest(uint64_t batch) {
  Run("UPDATE batches SET manifest = NULL WHERE job = ?1 AND number = ?2", {batch});
}

std::vector<BatchRecord> JobLog::Batches() const {
  std::vector<BatchRecord> batches;
  for (const SqlRow& row :
       Run("SELECT batch, manifest FROM batches WHERE job = ?1 ORDER BY number")) {
    batches.push_back({FromJson<Batch>(row[0].text())});
    if (row[1].is_text()) batches.back().manifest = FromJson<Manifest>(row[1].text());
  }
  return batches;
}

bool JobLog::HasBatches() const {
  return !Run("SELECT 1 FROM batches WHERE job = ?1 LIMIT 1").empty();
}

std::vector<Manifest> JobLog::Manifests() const {
  std::vector<Manifest> manifests;
  for (const SqlRow& row : Run("SELECT manifest FROM batches WHERE job = ?1 ORDER BY number")) {
    PARTLOAD_CHECK(row[0].is_text());
    manifests.push_back(FromJson<Manifest>(row[0].text()));
  }
  return manifests;
}

void JobLog::ForgetBatches() {
  journal_.Transaction([&] {
    PARTLOAD_CHECK(IsIn(JobState::kStaging));
    Run("UPDATE files SET state = 'claimed' WHERE job = ?1 AND state = 'started' AND "
        "name NOT IN (SELECT name FROM positions WHERE job = ?1)");
    ClearCommit();
  });
}

std::vector<Slice> JobLog::Positions() const {
  std::vector<Slice> slices;
  for (const SqlRow& row : Run("SELECT slice FROM positions WHERE job = ?1")) {
    slices.push_back(FromJson<Slice>(row[0].text()));
  }
  return slices;
}

void JobLog::SetPosition(const Slice& slice) {
  Run("INSERT OR REPLACE INTO positions VALUES (?1, ?2, ?3)", {slice.input.name, ToJson(slice)});
}

void JobLog::Release(const std::string& name) {
  journal_.Transaction([&] {
    Run("DELETE FROM files INDEXED BY files_by_name WHERE job = ?1 AND name = ?2 AND "
        "state != 'loaded' AND tbl = (SELECT tbl FROM jobs WHERE id = ?1)",
        {name});
    Run("DELETE FROM positions WHERE job = ?1 AND name = ?2", {name});
  });
}

void JobLog::TakeOver(const std::string& name, const std::string& from_job) {
  journal_.Transaction([&] {
    Run("UPDATE files INDEXED BY files_by_name SET job = ?1 WHERE job = ?2 AND name = ?3 AND "
        "state != 'loaded' AND tbl = (SELECT tbl FROM jobs WHERE id = ?1)",
        {from_job, name});
    Run("UPDATE positions SET job = ?1 WHERE job = ?2 AND name = ?3", {from_job, name});
  });
}

void JobLog::Decide() {
  journal_.Transaction([&] {
    PARTLOAD_CHECK(IsIn(JobState::kStaging));
    int64_t seq = 0;
    for (const Manifest& manifest : Manifests()) {
      for (const StagedPart& part : manifest.parts) {
        Run("INSERT INTO parts (job, seq, part) VALUES (?1, ?2, ?3)", {++seq, ToJson(part)});
      }
    }
    SetState(JobState::kCommitting);
  });
}

std::vector<PartRecord> JobLog::Parts() const {
  std::vector<PartRecord> parts;
  for (const SqlRow& row : Run("SELECT seq, part, state, n, doubted, sent, dedup_clock, last_block "
                               "FROM parts WHERE job = ?1 ORDER BY seq")) {
    parts.push_back({row[0].number(), FromJson<StagedPart>(row[1].text()),
                     static_cast<PartState>(row[2].number()),
                     static_cast<uint64_t>(row[3].number()), row[4].number() != 0, row[5].number(),
                     row[6].number(), row[7].number()});
    if (table_ && parts.back().part.table != *table_) parts.pop_back();
  }
  return parts;
}

void JobLog::Save(const std::vector<PartRecord>& parts) {
  journal_.Transaction([&] {
    for (const PartRecord& record : parts) {
      Run("UPDATE parts SET part = ?3, state = ?4, n = ?5, doubted = ?6, sent = ?7, "
          "dedup_clock = ?8, last_block = ?9 WHERE job = ?1 AND seq = ?2",
          {record.seq, ToJson(record.part), static_cast<int>(record.state), record.n,
           record.doubted, record.sent, record.dedup_clock, record.last_block});
    }
  });
}

std::string JobLog::NotePrefix() const {
  return table_ && !table_->empty() ? Fingerprint(*table_) + " " : "";
}

void JobLog::SetNote(const std::string& name, const std::string& value) {
  Run("INSERT OR REPLACE INTO notes VALUES (?1, ?2, ?3)", {NotePrefix() + name, value});
}

std::map<std::string, std::string> JobLog::Notes() const {
  const std::string prefix = NotePrefix();
  std::map<std::string, std::string> notes;
  for (const SqlRow& row : Run("SELECT name, value FROM notes WHERE job = ?1")) {
    if (row[0].text().starts_with(prefix))
      notes[row[0].text().substr(prefix.size())] = row[1].text();
  }
  return notes;
}

void JobLog::AddMismatch(const std::string& what) {
  Run("UPDATE jobs SET mismatch = ?2 WHERE id = ?1 AND mismatch = ''", {what});
}

std::vector<PartitionTotal> JobLog::Totals() const {
  std::map<std::tuple<std::string, int, std::string>, PartitionTotal> totals;
  const auto add = [&](const PartitionTotal& more) {
    PartitionTotal& total = totals[{more.table, more.shard, more.partition_id}];
    total = {more.shard,
             more.partition_id,
             total.rows + more.rows,
             total.parts + more.parts,
             total.bytes + more.bytes,
             more.table};
  };
  for (const SqlRow& row :
       Run("SELECT shard, partition_id, row_count, parts, bytes, '' FROM totals WHERE job = ?1 "
           "UNION ALL SELECT shard, partition_id, row_count, parts, bytes, table_key "
           "FROM fed_totals WHERE job = ?1")) {
    add({static_cast<int>(row[0].number()), row[1].text(), static_cast<uint64_t>(row[2].number()),
         static_cast<uint64_t>(row[3].number()), static_cast<uint64_t>(row[4].number()),
         row[5].text()});
  }
  for (const PartRecord& record : Parts()) {
    const StagedPart& part = record.part;
    if (record.state != PartState::kAttached || part.extra) continue;
    add({part.shard, part.partition_id, part.rows, 1, part.bytes, part.table});
  }
  std::vector<PartitionTotal> list;
  list.reserve(totals.size());
  for (const auto& entry : totals) list.push_back(entry.second);
  return list;
}

void JobLog::SetTotal(const PartitionTotal& total) {
  if (total.table.empty()) {
    Run("INSERT OR REPLACE INTO totals VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
        {total.shard, total.partition_id, total.rows, total.parts, total.bytes});
  } else {
    Run("INSERT OR REPLACE INTO fed_totals VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
        {total.shard, total.partition_id, total.rows, total.parts, total.bytes, total.table});
  }
}

void JobLog::CountAttachedParts() {
  for (const PartitionTotal& total : Totals()) SetTotal(total);
}

void JobLog::ClearCommit() {
  for (const std::string table : {"batches", "parts", "notes"}) {
    Run("DELETE FROM " + table + " WHERE job = ?1");
  }
}

void JobLog::FinishCommit() {
  journal_.Transaction([&] {
    JobRecord record = Record();
    PARTLOAD_CHECK(record.state == JobState::kCommitting);
    PARTLOAD_CHECK(std::ranges::all_of(
        Parts(), [](const PartRecord& part) { return part.state == PartState::kAttached; }));
    for (const BatchRecord& batch : Batches()) {
      record.rows += batch.manifest->rows;
      for (const Slice& slice : batch.batch.slices) {
        if (!slice.last) {
          SetPosition(slice);
          continue;
        }
        Run("DELETE FROM positions WHERE job = ?1 AND name = ?2", {slice.input.name});
        Run("UPDATE files INDEXED BY files_by_name SET state = 'loaded' "
            "WHERE job = ?1 AND name = ?2 AND tbl = ?3",
            {slice.input.name, static_cast<int64_t>(record.table)});
      }
    }
    CountAttachedParts();
    ClearCommit();
    Run("UPDATE jobs SET counts = ?2, commits = commits + 1 WHERE id = ?1", {ToJson(record.rows)});
    SetState(JobState::kStaging);
  });
}

void JobLog::End(JobState state, bool forget) {
  journal_.Transaction([&] {
    ForgetBatches();
    Run("DELETE FROM files WHERE job = ?1 AND state = 'claimed'");
    SetState(state);
    if (forget && Positions().empty()) Run("DELETE FROM jobs WHERE id = ?1 AND commits = 0");
    RemoveTree(journal_.LockPath(id_));
  });
}

void JobLog::Forget() {
  journal_.Transaction([&] {
    Run("DELETE FROM files WHERE job = ?1 AND state != 'loaded'");
    Run("DELETE FROM jobs WHERE id = ?1");
  });
}

void JobLog::AbandonCommit() {
  journal_.Transaction([&] {
    for (const BatchRecord& batch : Batches()) {
      for (const Slice& slice : batch.batch.slices) {
        Run("DELETE FROM positions WHERE job = ?1 AND name = ?2", {slice.input.name});
      }
    }
    CountAttachedParts();
    ClearCommit();
    Run("DELETE FROM files WHERE job = ?1 AND state = 'claimed'");
    SetState(JobState::kAborted);
    RemoveTree(journal_.LockPath(id_));
  });
}

}  // namespace partload::journal
