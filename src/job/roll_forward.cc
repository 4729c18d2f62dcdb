#include "job/roll_forward.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/failpoint.h"
#include "cluster/table_id.h"
#include "job/save_mode.h"
#include "worker/rejects.h"

namespace partload::job {
namespace {

using journal::PartRecord;
using journal::PartState;

void Deliver(HeldJob& job, const Plan& plan, bool fresh) {
  const auto is_pending = [](const PartRecord& record) {
    return record.state != PartState::kAttached;
  };
  job.services().reporter.Committing(std::ranges::count_if(job.log().Parts(), is_pending));
  job.ForEachTable(plan,
                   [&](const commit::Context& table) { job.committer().Commit(table, fresh); });
}

void FinishDecided(HeldJob& job, bool fresh) {
  const SteadyClock::time_point start = SteadyClock::now();
  const std::shared_ptr<const Plan> plan = job.plan();
  journal::JobLog& log = job.log();
  journal::Ledger* ledger = job.ledger();
  ApplySaveMode(job);
  bool finished_elsewhere = false;
  if (ledger != nullptr) {
    job.RetryStep("the ledger", [&] {
      finished_elsewhere = !fresh && ledger->IsFinished(log);
      if (!finished_elsewhere) ledger->RecordDecision(log);
    });
    Failpoint("ledger.decided");
  }
  if (finished_elsewhere) {
    std::vector<journal::PartRecord> parts = log.Parts();
    for (journal::PartRecord& record : parts) record.state = journal::PartState::kAttached;
    log.Save(parts);
  } else {
    Deliver(job, *plan, fresh);
  }
  Failpoint("commit.attached");
  for (const Manifest& manifest : log.Manifests()) worker::PublishRejects(*plan, manifest);
  if (ledger != nullptr && !finished_elsewhere) {
    job.RetryStep("the ledger", [&] { ledger->RecordFinish(log); });
    Failpoint("ledger.finished");
  }
  job.Sweep();
  Failpoint("commit.swept");
  log.FinishCommit();
  Failpoint("commit.finished");
  job.services().reporter.Committed(Since(start));
}

// A decided commit is like an INSERT that began before the change. New columns and indexes leave
// such parts valid, as they do older ones; but a mutation that has finished would never reach them.
std::optional<std::string> WhyPartsNoLongerFit(const Plan& decided, const Plan& latest) {
  const Layout& planned = decided.recipe.layout;
  const Layout& now = latest.recipe.layout;
  if (now.local.columns.empty() || planned.local.distributed() != now.local.distributed()) {
    return std::nullopt;
  }
  for (const ColumnDef& column : planned.local.columns) {
    const auto found = std::ranges::find(now.local.columns, column.name, &ColumnDef::name);
    if (found == now.local.columns.end() || found->type != column.type) {
      return fmt::format("the column {} has been dropped, renamed or given another type",
                         column.name);
    }
  }
  if (planned.version == now.version &&
      (planned.local.partition_key != now.local.partition_key ||
       !now.local.sorting_key.starts_with(planned.local.sorting_key))) {
    return "the table's keys have changed";
  }
  for (const Shard& shard : decided.placement.shards) {
    for (const Replica& old : shard.replicas) {
      for (const Shard& other : latest.placement.shards) {
        for (const Replica& current : other.replicas) {
          if (old.endpoint == current.endpoint && old.database == current.database &&
              !old.table_id.empty() && !current.table_id.empty() &&
              !cluster::SameTable(old, current)) {
            return fmt::format("the table on {} was dropped and created again", old.endpoint);
          }
        }
      }
    }
  }
  return std::nullopt;
}

}  // namespace

void CommitDecided(HeldJob& job) { FinishDecided(job, true); }

void RollForward(HeldJob& job, const Plan& now) {
  Plan plan = *job.plan();
  for (const Plan& decided : TablePlans(plan)) {
    const std::optional<Plan> latest = TablePlan(now, decided.table);
    const auto why = latest ? WhyPartsNoLongerFit(decided, *latest) : std::nullopt;
    if (!why) continue;
    throw Error(ErrorKind::kMismatch,
                fmt::format("job {} cannot finish its commit: {}", job.id(), *why),
                fmt::format("undo that and run the same command again, or give up the rest of its "
                            "rows with `partload abort {} --force`",
                            job.id()));
  }
  job.services().reporter.Note(fmt::format("finishing the commit of job {}", job.id()));
  placement::UpdateReplicas(plan, now);
  job.SetPlan(std::move(plan));
  FinishDecided(job, false);
}

void RecordAnswer(HeldJob& job, const Plan& now, const std::string& part_name, bool attached) {
  if (AnswerSaveMode(job, part_name, attached)) return;
  Plan reachable = *job.plan();
  placement::UpdateReplicas(reachable, now);
  job.SetPlan(std::move(reachable));
  const std::shared_ptr<const Plan> plan = job.plan();
  std::vector<journal::PartRecord> parts = job.log().Parts();
  // Copies for several replicas share a name; the one in question is the first that was tried.
  const auto record = std::ranges::find_if(parts, [&](const journal::PartRecord& each) {
    return each.part.name == part_name && each.state == journal::PartState::kIntent;
  });
  const auto any = std::ranges::find_if(
      parts, [&](const journal::PartRecord& each) { return each.part.name == part_name; });
  if (any == parts.end()) {
    throw Error(ErrorKind::kUsage,
                fmt::format("job {} is not committing a part {}", job.id(), part_name));
  }
  journal::PartRecord& answered = record == parts.end() ? *any : *record;
  job.ForEachTable(*plan, [&](const commit::Context& table) {
    if (table.plan.table == answered.part.table)
      job.committer().TakeAnswer(table, answered, attached);
  });
  answered.state = attached ? journal::PartState::kAttached : journal::PartState::kStaged;
  answered.doubted = false;
  job.log().Save({answered});
}

}  // namespace partload::job
