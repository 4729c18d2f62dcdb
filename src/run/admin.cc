#include "run/admin.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "cluster/parts.h"
#include "job/account.h"
#include "job/held_job.h"
#include "model/definition.h"
#include "run/orphans.h"
#include "worker/work_dir.h"

namespace partload::run {
namespace {

JobStatus StatusIn(journal::Journal& journal, const journal::JobRecord& record) {
  JobStatus status{record, journal.IsHeld(record.id)};
  const journal::JobLog log(journal, record.id);
  job::Account(log, status.summary);
  status.summary.table =
      record.plan.recipe.layout.target.database + "." + record.plan.recipe.layout.target.name;
  status.summary.method = record.plan.recipe.method;
  for (const journal::FileRecord& file : journal.FilesOf(record.id, true)) {
    ++status.summary.files;
    if (file.state == journal::FileRecord::State::kLoaded) {
      ++status.files_loaded;
    } else {
      status.files_waiting.push_back(file.input.label);
    }
  }
  for (const journal::BatchRecord& batch : log.Batches()) {
    ++status.batches;
    status.batches_staged += batch.manifest ? 1 : 0;
    status.parts += batch.manifest ? batch.manifest->parts.size() : 0;
  }
  status.parts_attached =
      std::ranges::count(log.Parts(), journal::PartState::kAttached, &journal::PartRecord::state);
  return status;
}

Check VerifyAccount(const journal::JobLog& log) {
  job::Summary summary;
  job::Account(log, summary);
  const journal::JobRecord record = log.Record();
  try {
    job::CheckAccount(record, summary);
  } catch (const Error& error) {
    return {"account", Check::Level::kFail, error.message()};
  }
  const RowCounts& rows = record.rows;
  return {
      "account", Check::Level::kOk,
      fmt::format("{} read = {} attached + {} rejected + {} filtered + {} collapsed + {} expired",
                  FormatCount(rows.read), FormatCount(summary.rows_attached),
                  FormatCount(rows.rejected), FormatCount(rows.filtered),
                  FormatCount(rows.collapsed), FormatCount(rows.expired))};
}

// `loaded` is by partition id; an empty id stands for the whole table.
Check VerifyRows(cluster::Client& client, const Replica& replica, const Table& table,
                 const std::map<std::string, uint64_t>& loaded) {
  std::map<std::string, uint64_t> present;
  for (const cluster::Row& row : client.Select(cluster::RowsByPartitionQuery(replica, table))) {
    present[""] += present[row[0]] = std::stoull(row[1]);
  }
  uint64_t wanted = 0;
  uint64_t found = 0;
  for (const auto& [id, rows] : loaded) {
    wanted += rows;
    found += present[id];
    if (present[id] >= rows) continue;
    const std::string message = fmt::format(
        "{} has {}{}, and the job loaded {}", replica.endpoint, FormatCount(present[id], "row"),
        id.empty() ? "" : " in partition " + id, FormatCount(rows));
    if (MergesDropRows(table)) {
      return {"rows", Check::Level::kWarn, message + "; this table's merges may drop rows"};
    }
    return {"rows", Check::Level::kFail, message, "unless rows were deleted since, some are lost"};
  }
  return {"rows", Check::Level::kOk,
          fmt::format("{} has {} where the job loaded {}", replica.endpoint,
                      FormatCount(found, "row"), FormatCount(wanted))};
}

void VerifyShard(const placement::Planner& planner, const Plan& now, const Shard& planned,
                 const std::vector<journal::PartitionTotal>& totals, std::vector<Check>& checks) {
  std::map<std::string, uint64_t> loaded;
  for (const journal::PartitionTotal& total : totals) {
    if (total.table != now.table || total.shard != planned.number) continue;
    loaded[total.partition_id] += total.rows;
  }
  for (int i = 0; i < std::ssize(planned.replicas) && !loaded.empty(); ++i) {
    const Replica& replica = planned.replicas[i];
    if (!now.recipe.layout.local.replicated() && std::ranges::count(planned.destinations, i) == 0)
      continue;
    try {
      cluster::Client client = planner.servers().Connect(replica.endpoint);
      checks.push_back(VerifyRows(client, replica, now.recipe.layout.local, loaded));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kTemporary || planned.replicas.size() == 1) throw;
      checks.push_back({"rows", Check::Level::kWarn, error.message()});
    }
  }
}

}  // namespace

std::optional<journal::JobRecord> LookUpJob(const std::string& state_dir, const std::string& job) {
  if (!journal::Journal::ExistsIn(state_dir)) return std::nullopt;
  journal::Journal journal(state_dir);
  const std::optional<journal::JobRecord> record = journal.FindJob(job);
  return record ? record : journal.LatestJob(std::nullopt, "name:" + job);
}

journal::JobRecord RequireJob(const std::string& state_dir, const std::string& job) {
  if (const std::optional<journal::JobRecord> record = LookUpJob(state_dir, job)) return *record;
  std::vector<std::string> ids;
  for (const JobStatus& status : StatusOfJobs(state_dir)) ids.push_back(status.record.id);
  throw Error(ErrorKind::kUsage,
              fmt::format("the journal in {} has no job {}{}",
                          journal::StateDirOrDefault(state_dir), job, Suggest(job, ids)),
              "`partload status` lists the jobs; give --state-dir if the load did");
}

JobStatus StatusOfJob(const std::string& state_dir, const journal::JobRecord& record) {
  journal::Journal journal(state_dir);
  JobStatus status;
  journal.Transaction(
      [&] { status = StatusIn(journal, journal.FindJob(record.id).value_or(record)); });
  return status;
}

std::vector<JobStatus> StatusOfJobs(const std::string& state_dir, bool all) {
  std::vector<JobStatus> statuses;
  if (!journal::Journal::ExistsIn(state_dir)) return statuses;
  journal::Journal journal(state_dir);
  journal.Transaction([&] {
    for (const journal::JobRecord& record : journal.Jobs(all ? INT32_MAX : kEndedJobsShown)) {
      statuses.push_back(StatusIn(journal, record));
    }
  });
  return statuses;
}

commit::Swept AbortJob(const Job& job, const std::string& job_id, bool force,
                       job::Observer& observer) {
  journal::Journal journal(job.state_dir);
  job::Reporter reporter(observer);
  std::optional<File> lock = journal.TryLock(job_id);
  if (!lock) {
    throw Error(ErrorKind::kLocked, fmt::format("another process is running job {}", job_id),
                "stop that process first");
  }
  const journal::JobRecord record = journal::JobLog(journal, job_id).Record();
  if (!record.open()) return {RemoveOrphans(job, job_id, true, reporter.warner())};
  const bool decided = record.state == journal::JobState::kCommitting;
  if (decided && !force) {
    throw Error(
        ErrorKind::kCheck,
        fmt::format("job {} has begun its commit, which can only go forward", job_id),
        fmt::format("finish it with `partload resume {}`; --force gives up the rows not yet "
                    "attached, and keeps the others",
                    job_id));
  }
  placement::Planner planner(job);
  job::Services services{planner, journal, reporter};
  if (!job.ledger_table.empty()) services.table_ids = planner.TableIds(planner.Look(), false);
  job::HeldJob held(services, job_id, std::move(*lock));
  const commit::Swept swept = decided ? held.Abandon() : held.Discard();
  worker::RemoveAbandonedWorkDirs(record.request.temp_dir);
  if (!swept.whole && !force) {
    throw Error(
        ErrorKind::kTemporary, "some nodes could not be tidied",
        "run the same command again when they are back, or add --force to end the job anyway");
  }
  if (!decided) held.End(journal::JobState::kAborted, false);
  return swept;
}

std::vector<Check> VerifyJob(const Job& job, const journal::JobRecord& record,
                             job::Observer& observer) {
  journal::Journal journal(job.state_dir);
  const journal::JobLog log(journal, record.id);
  std::vector<Check> checks;
  if (record.state == journal::JobState::kCommitting ||
      (record.open() && !record.request.stream.follow)) {
    checks.push_back({"journal", Check::Level::kFail, "the job has not finished",
                      fmt::format("run `partload resume {}`", record.id)});
    return checks;
  }
  checks.push_back(VerifyAccount(log));
  job::Summary summary;
  job::Account(log, summary);
  for (const job::FedTotal& total : summary.fed) {
    checks.push_back({"views", Check::Level::kOk,
                      fmt::format("{} got {} in {}", total.table, FormatCount(total.rows, "row"),
                                  FormatCount(total.parts, "part"))});
  }

  placement::Planner planner(job);
  const placement::Draft draft = planner.Look(&record.plan);
  if (journal.FindTable(planner.TableIds(draft, false)) != record.table) {
    checks.push_back(
        {"table", Check::Level::kFail, "the table was dropped and created again since"});
    return checks;
  }
  Plan plan = record.plan;
  placement::UpdateReplicas(plan, draft.plan);
  const std::vector<journal::PartitionTotal> totals = log.Totals();
  for (const Plan& table : TablePlans(plan)) {
    const size_t first = checks.size();
    for (const Shard& shard : table.placement.shards)
      VerifyShard(planner, table, shard, totals, checks);
    if (table.table.empty()) continue;
    const std::string label = LabelOf(plan, table.table);
    for (size_t i = first; i < checks.size(); ++i) checks[i].message.insert(0, label + ": ");
  }
  if (!plan.uses_store() || record.open()) return checks;

  uint64_t left = 0;
  for (const Orphans& orphans :
       FindOrphans(job, [&](const std::string& text) { observer.OnWarning(text); })) {
    left += orphans.job_id == record.id
                ? orphans.directories + orphans.staging_tables + orphans.objects
                : 0;
  }
  checks.push_back(
      left == 0 ? Check{"detached", Check::Level::kOk, "nothing of the job is left"}
                : Check{"detached", Check::Level::kWarn,
                        fmt::format("{} of its directories, tables or objects are left", left),
                        fmt::format("`partload abort {}` removes them", record.id)});
  return checks;
}

}  // namespace partload::run
