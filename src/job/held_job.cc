#include "job/held_job.h"

#include <algorithm>
#include <map>
#include <utility>

#include "cluster/layout_change.h"
#include "source/stream/kafka.h"
#include "worker/rejects.h"

namespace partload::job {
namespace {

void MarkLeftReplicas(journal::JobLog log, const Placement& before, const Placement& now) {
  for (const Shard& shard : before.shards) {
    if (shard.number > std::ssize(now.shards)) break;
    if (shard.destinations == now.shard(shard.number).destinations) continue;
    for (const int replica : shard.destinations) commit::MarkVisited(log, shard.number, replica);
  }
}

// Returns whether a destination has changed, or a replica has gone down or come back.
bool TakeDestinations(Placement& placement, const Placement& now) {
  bool differs = false;
  for (Shard& shard : placement.shards) {
    const Shard& current = now.shard(shard.number);
    differs |= std::exchange(shard.destinations, current.destinations) != current.destinations;
    for (size_t i = 0; i < shard.replicas.size(); ++i) {
      differs |= shard.replicas[i].problem.empty() != current.replicas[i].problem.empty();
    }
  }
  return differs;
}

}  // namespace

HeldJob::HeldJob(Services& services, const std::string& id, File lock)
    : services_(services), lock_(std::move(lock)), log_(services.journal, id) {
  journal::JobRecord record = log_.Record();
  request_ = std::move(record.request);
  plan_ = std::make_shared<const Plan>(std::move(record.plan));
  services.cluster.ReachOnDemand(*plan_);
}

std::shared_ptr<const Plan> HeldJob::plan() const {
  const std::lock_guard lock(mutex_);
  return plan_;
}

void HeldJob::SetPlan(Plan plan) {
  const std::shared_ptr<const Plan> old = this->plan();
  log_.journal().Transaction([&] {
    for (const auto& [key, placement] : Placements(plan)) {
      const Placement* before = FindPlacement(*old, key);
      if (before != nullptr) MarkLeftReplicas(log_.ForTable(key), *before, *placement);
    }
    log_.SetPlan(plan, request_);
  });
  const std::lock_guard lock(mutex_);
  plan_ = std::make_shared<const Plan>(std::move(plan));
}

void HeldJob::SetRequest(const Job& request) {
  const std::string ledger_table = request_.ledger_table;
  request_ = request;
  // A ledger that knows of the job must hear how it ends.
  if (request_.ledger_table.empty()) request_.ledger_table = ledger_table;
  log_.SetPlan(*plan(), request_);
  ledger_.reset();
}

void HeldJob::ForEachTable(const Plan& plan,
                           const std::function<void(const commit::Context&)>& step) {
  Reporter& reporter = services_.reporter;
  for (const Plan& table : TablePlans(plan)) {
    journal::JobLog log = log_.ForTable(table.table);
    step({request_, table, log, services_.cluster.servers(), services_.cluster.nodes(),
          services_.work_dir, reporter.warner(),
          [&reporter](size_t parts) { reporter.Attached(parts); }});
  }
}

journal::Ledger* HeldJob::ledger() {
  if (request_.ledger_table.empty() || services_.table_ids.empty()) return nullptr;
  if (!ledger_) {
    ledger_.emplace(journal::LedgerTable(services_.cluster.servers(), *plan(),
                                         request_.ledger_table, services_.table_ids));
  }
  return &*ledger_;
}

void HeldJob::RetryStep(std::string_view action, const std::function<void()>& step) {
  Retry({.retries = plan()->access.patience.retries, .clock = services_.clock}, action,
        services_.reporter.warner(), step);
}

void HeldJob::CheckClusterAgain() {
  const std::lock_guard lock(reconsidering_);
  Plan next = *plan();
  placement::Draft draft = services_.cluster.Look(&next);
  if (draft.view_refusal)
    throw draft.view_refusal->As(ErrorKind::kCheck)
        .Within("the views have changed during the load");
  Plan& now = draft.plan;
  placement::RequireDestinations(now, request_.replace_partitions);
  if (const auto change = cluster::LayoutChange(next, now)) {
    throw Error(ErrorKind::kCheck, *change + " during the load",
                "run the same command again, to build for the table as it is now");
  }
  bool differs = false;
  for (const auto& [key, placement] : Placements(next)) {
    differs |= TakeDestinations(*placement, *FindPlacement(now, key));
  }
  if (!differs) return;
  now.job_id = id();
  services_.cluster.Reach(now, 0, &next);
  placement::UpdateReplicas(next, now);
  SetPlan(std::move(next));
}

std::vector<Slice> HeldJob::Positions() const {
  std::map<std::string, Slice> latest;
  for (const Slice& slice : log_.Positions()) latest[slice.input.name] = slice;
  for (const journal::BatchRecord& record : log_.Batches()) {
    for (const Slice& slice : record.batch.slices) latest[slice.input.name] = slice;
  }
  std::vector<Slice> positions;
  positions.reserve(latest.size());
  for (auto& entry : latest) positions.push_back(std::move(entry.second));
  return positions;
}

std::string HeldJob::Congestion() {
  std::string why;
  ForEachTable(*plan(), [&](const commit::Context& table) {
    if (why.empty()) why = committer().Congestion(table);
  });
  return why;
}

void HeldJob::Withdraw() {
  ForEachTable(*plan(), [&](const commit::Context& table) { committer().Withdraw(table); });
}

commit::Swept HeldJob::Sweep() {
  const std::shared_ptr<const Plan> current = plan();
  worker::DiscardRejects(*current);
  commit::Swept all;
  ForEachTable(*current, [&](const commit::Context& table) {
    const commit::Swept swept = committer().Sweep(table);
    all = {all.directories + swept.directories, all.whole && swept.whole};
  });
  return all;
}

commit::Swept HeldJob::Discard() {
  // The manifests go first: a part must never be missing while the journal counts on it.
  const std::vector<journal::BatchRecord> batches = log_.Batches();
  log_.journal().Transaction([&] {
    for (const journal::BatchRecord& record : batches) log_.ForgetManifest(record.batch.number);
  });
  const commit::Swept swept = Sweep();
  Withdraw();
  log_.ForgetBatches();
  return swept;
}

void HeldJob::End(journal::JobState state, bool forget) {
  const bool loads_its_name = state == journal::JobState::kLoaded && !request_.name.empty();
  // A job that stops inside a file stays open in the ledger, where its position is. A position in
  // a Kafka topic ends with its job.
  const auto is_in_file = [](const Slice& slice) { return !source::IsKafka(slice.input.name); };
  const std::vector<Slice> positions = log_.Positions();
  const bool is_recorded = loads_its_name || log_.Record().commits > 0 || !positions.empty();
  if (ledger() != nullptr && is_recorded && std::ranges::none_of(positions, is_in_file)) {
    RetryStep("the ledger", [&] { ledger()->RecordEnd(log_, state); });
  }
  log_.End(state, forget);
}

commit::Swept HeldJob::Abandon() {
  std::vector<journal::PartRecord> parts;
  ForEachTable(*plan(), [&](const commit::Context& table) {
    std::ranges::move(committer().Outcome(table), std::back_inserter(parts));
  });
  if (ledger() != nullptr) {
    RetryStep("the ledger", [&] { ledger()->RecordEnd(log_, journal::JobState::kAborted); });
  }
  // First, so that no later run can take a directory that we remove for one that was attached.
  log_.journal().Transaction([&] {
    log_.Save(parts);
    log_.AbandonCommit();
  });
  commit::Swept swept = Sweep();
  for (const journal::PartRecord& record : parts) {
    if (record.state == journal::PartState::kIntent && !record.part.extra &&
        record.part.table.empty())
      swept.rows_unknown += record.part.rows;
  }
  Withdraw();
  return swept;
}

}  // namespace partload::job
