#include "job/save_mode.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/failpoint.h"
#include "base/interrupt.h"
#include "base/quote.h"
#include "base/text.h"
#include "cluster/discover.h"
#include "precheck/save_mode.h"

namespace partload::job {
namespace {

// The commit's notes. A step's note is absent before its statement is sent, then holds what is
// needed to find out what became of it, and at last kStepDone.
constexpr char kSaveModeNote[] = "save-mode";
constexpr char kCustomSqlNote[] = "custom_sql";
constexpr char kStepDue[] = "due";
constexpr char kStepDone[] = "done";

std::string NoteOf(HeldJob& job, const std::string& name) { return job.log().Notes()[name]; }

// A statement whose reply was lost may still be running, and must not outlast our own rows.
void AwaitStatement(HeldJob& job, cluster::Client& client, const std::string& id) {
  for (const SteadyClock::time_point start = SteadyClock::now(); client.IsRunning(id);
       SleepFor(Duration(250))) {
    if (Since(start) > job.plan()->access.patience.timeout)
      throw Error(ErrorKind::kTemporary, "the save mode is still at work on " + client.endpoint());
  }
}

// SQL that holds for a part with rows that the table has now, however it is merged later, and for
// no part that is added later. Block numbers only rise within a partition.
std::string OldPartsCondition(cluster::Client& client, const std::string& parts) {
  std::vector<std::string> conditions = {"0"};
  for (const cluster::Row& row :
       client.Select("SELECT partition_id, max(max_block_number) FROM " + parts +
                     " GROUP BY partition_id ORDER BY sum(rows) DESC LIMIT 100")) {
    conditions.push_back(
        fmt::format("(partition_id = {} AND min_block_number <= {})", SqlString(row[0]), row[1]));
  }
  return Join(conditions, " OR ");
}

// A TRUNCATE is repeated only while the rows that it was sent for are still there, so it never
// takes rows that others have added after it.
void TruncateOn(HeldJob& job, const Replica& replica, const std::string& table,
                const std::string& note) {
  std::string old_parts = NoteOf(job, note);
  if (old_parts == kStepDone) return;
  cluster::Client client = job.services().cluster.servers().Connect(replica.endpoint);
  const std::string id = fmt::format("partload-{}-{}", job.id(), note);
  const std::string parts =
      fmt::format("system.parts WHERE database = {} AND table = {} AND active AND rows > 0",
                  SqlString(replica.database), SqlString(table));
  bool due = true;
  if (old_parts.empty()) {
    job.log().SetNote(note, OldPartsCondition(client, parts));
  } else {
    AwaitStatement(job, client, id);
    due =
        client.SelectValue(fmt::format("SELECT count() FROM {} AND ({})", parts, old_parts)) != "0";
  }
  Failpoint("truncate.intent");
  try {
    if (due)
      client.Execute({.sql = "TRUNCATE TABLE " + SqlName(replica.database, table), .id = id});
  } catch (const Error& error) {
    throw error.kind() == ErrorKind::kOutcomeUnknown ? error.As(ErrorKind::kTemporary) : error;
  }
  Failpoint("truncate.replied");
  job.log().SetNote(note, kStepDone);
}

// TRUNCATE of a Distributed table would leave its shards' rows where they are.
void TruncateShards(HeldJob& job) {
  const std::shared_ptr<const Plan> plan = job.plan();
  const Table& table = plan->recipe.layout.local;
  for (const Shard& shard : plan->placement.shards) {
    for (int i = 0; i < std::ssize(shard.replicas); ++i) {
      const bool copies = table.replicated() || table.shared();
      if (copies && std::ranges::count(shard.destinations, i) == 0) continue;
      const Replica& replica = shard.replicas[i];
      job.RetryStep("emptying the table on " + replica.endpoint, [&] {
        TruncateOn(job, replica, table.name, fmt::format("truncate-{}-{}", shard.number, i));
      });
    }
  }
  job.services().reporter.Note("emptied the table");
}

Error CustomSqlUnsettled(const HeldJob& job) {
  return {ErrorKind::kMismatch, "cannot tell whether custom_sql has run, and it must not run twice",
          fmt::format("look at the table, then record the answer with one of\n"
                      "  partload resume {0} --attached {1}       (it has run)\n"
                      "  partload resume {0} --not-attached {1}   (it has not)",
                      job.id(), kCustomSqlNote)};
}

void RunCustomSql(HeldJob& job) {
  const cluster::Servers& servers = job.services().cluster.servers();
  const std::string id = fmt::format("partload-{}-custom-sql", job.id());
  const std::string sent_to = NoteOf(job, kCustomSqlNote);
  if (sent_to == kStepDone) return;
  if (!sent_to.empty()) {
    cluster::Client client = servers.Connect(sent_to);
    AwaitStatement(job, client, id);
    throw CustomSqlUnsettled(job);
  }
  cluster::Client client = cluster::ConnectToFirstEntry(servers);
  job.log().SetNote(kCustomSqlNote, client.endpoint());
  try {
    client.ExecuteVerbatim(job.request().sink.custom_sql, job.request().database, id);
  } catch (const Error& error) {
    // After a time-out on the server, the work goes on.
    if (error.kind() == ErrorKind::kOutcomeUnknown || error.kind() == ErrorKind::kInterrupted ||
        (error.kind() == ErrorKind::kTemporary && error.server_code() != 0)) {
      throw CustomSqlUnsettled(job).Within(error.message());
    }
    job.log().SetNote(kCustomSqlNote, "");
    throw error.Within("custom_sql")
        .As(error.kind(), fmt::format("remove the cause and run the same command again; to change "
                                      "custom_sql, first run `partload abort {} --force`",
                                      job.id()));
  }
  Failpoint("custom-sql.replied");
  job.log().SetNote(kCustomSqlNote, kStepDone);
  job.services().reporter.Note("ran custom_sql");
}

}  // namespace

void AddBatchForSaveMode(HeldJob& job) {
  journal::JobLog& log = job.log();
  if (!job.request().sink.destroys() || log.HasBatches() || log.Record().commits > 0) return;
  log.journal().Transaction([&] {
    log.AddBatch({1});
    log.SetManifest({.job_id = job.id(), .batch = 1});
  });
}

void PrepareSaveMode(HeldJob& job) {
  const SinkOptions& sink = job.request().sink;
  if (sink.save_mode == SaveMode::kAppend || job.log().Record().commits > 0) return;
  job.RetryStep("the save mode's check", [&] {
    ThrowIfFailed(
        precheck::CheckSaveMode(job.request(), job.services().cluster.servers(), *job.plan()));
  });
  if (sink.destroys()) job.log().SetNote(kSaveModeNote, kStepDue);
}

void ApplySaveMode(HeldJob& job) {
  const SinkOptions& sink = job.request().sink;
  // A decision that comes from the ledger has no notes, and its save mode is behind it.
  if (!sink.destroys() || NoteOf(job, kSaveModeNote) != kStepDue) return;
  if (sink.save_mode == SaveMode::kTruncate) TruncateShards(job);
  if (!sink.custom_sql.empty()) job.RetryStep("custom_sql", [&] { RunCustomSql(job); });
  job.log().SetNote(kSaveModeNote, kStepDone);
}

bool AnswerSaveMode(HeldJob& job, const std::string& name, bool has_run) {
  if (name != kCustomSqlNote || job.request().sink.custom_sql.empty()) return false;
  if (NoteOf(job, kCustomSqlNote) != kStepDone)
    job.log().SetNote(kCustomSqlNote, has_run ? kStepDone : "");
  return true;
}

}  // namespace partload::job
