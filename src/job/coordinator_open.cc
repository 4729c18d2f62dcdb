// Coordinator::Open(): from a table's name to a held, checked job.
#include <fmt/core.h>

#include <algorithm>

#include "base/failpoint.h"
#include "base/text.h"
#include "cluster/layout_change.h"
#include "executor/spark_executor.h"
#include "format/batch/detect.h"
#include "job/account.h"
#include "job/claims.h"
#include "job/coordinator.h"
#include "job/roll_forward.h"
#include "model/disks.h"
#include "model/json.h"
#include "precheck/prechecks.h"
#include "precheck/sample.h"
#include "precheck/save_mode.h"
#include "precheck/sink_options.h"
#include "precheck/tables.h"
#include "precheck/usage.h"
#include "source/inputs.h"
#include "store/restore/backup_place.h"
#include "store/stores.h"
#include "write/checks.h"

namespace partload::job {
namespace {

constexpr size_t kJobIdDigits = 12;
// Below this much input, one worker with every thread is done as soon as several, in fewer parts.
constexpr uint64_t kLeastSharedBytes = 16 * kMiB;
// Above this much, a sample costs little beside the load that it may save.
constexpr uint64_t kLeastSampledBytes = 8 * kGiB;
// Parts are rarely smaller than this fraction of their input. Shipping guards the floor anyway.
constexpr uint64_t kInputBytesPerPartByte = 4;
constexpr int kManyWorkers = 1024;

uint64_t BytesOf(const std::vector<Input>& inputs) {
  uint64_t bytes = 0;
  for (const Input& input : inputs) bytes += input.size;
  return bytes;
}

int MostWorkers(const Job& job, const std::vector<Input>& inputs) {
  if (job.stream.follow || job.batch_bytes != 0 || std::ranges::any_of(inputs, &Input::ranged))
    return kManyWorkers;
  if (inputs.size() == 1 && !inputs[0].repeatable) return 1;
  return std::ranges::all_of(inputs, &Input::repeatable) && BytesOf(inputs) < kLeastSharedBytes
             ? 1
             : kManyWorkers;
}

// Each worker makes a set of parts, so half the workers make half the parts. Past two threads, a
// worker would wait for the one that takes in its rows.
int ThreadsPerWorker(const Job& job, const std::vector<Input>& inputs) {
  const bool writes_on_threads = TraitsOf(job.method).builds_whole_batch;
  if (!writes_on_threads || job.stream.follow || job.batch_bytes != 0 || inputs.empty()) return 1;
  return format::SuitsThreads(std::ranges::max(inputs, {}, &Input::size), job.read) ? 2 : 1;
}

// Whether batches that were staged under one plan hold the rows that the other would give.
bool SameRows(const Plan& a, const Plan& b) {
  const auto reading = [](const Plan& plan) {
    Plan essence{.recipe = {.method = plan.recipe.method, .read = plan.recipe.read}};
    essence.recipe.layout.sharding_key = plan.recipe.layout.sharding_key;
    essence.recipe.read.max_errors = 0;
    return ToJson(essence);
  };
  return reading(a) == reading(b);
}

void PlaceInStateDir(Plan& plan, const std::string& job_id, const std::string& state_dir) {
  plan.job_id = job_id;
  if (!plan.uses_store()) plan.placement.spool_dir = state_dir + "/spool/" + job_id;
  if (plan.recipe.read.max_errors > 0 && plan.recipe.read.rejects_dir.empty()) {
    plan.recipe.read.rejects_dir = state_dir + "/rejects/" + job_id;
  }
}

Error HeldElsewhere(const std::string& job_id) {
  return {ErrorKind::kLocked, fmt::format("another process is running job {}", job_id),
          fmt::format("wait for it; `partload status {}` shows how far it is", job_id)};
}

Check CheckJournal(const SortedInputs& sorted, const std::string& resumed_job) {
  if (!sorted.changed.empty()) {
    const Error error = ChangedFiles(sorted.changed);
    return {"journal", Check::Level::kFail, error.message(), error.hint()};
  }
  std::string message =
      fmt::format("{} to load, {} loaded before", FormatCount(sorted.wanted.size(), "input"),
                  sorted.loaded.size());
  if (!resumed_job.empty()) message += "; resuming job " + resumed_job;
  return {"journal", Check::Level::kOk, message};
}

}  // namespace

// What the journal says, without changing it. Sets the job's id if there is one to resume.
SortedInputs Coordinator::Peek(const std::string& key, const std::vector<Input>& inputs) {
  const std::optional<journal::TableKey> table =
      journal_ ? journal_->FindTable(table_ids_) : std::nullopt;
  if (!table) return {.wanted = inputs};
  const std::optional<journal::JobRecord> job = journal_->LatestJob(table, key);
  summary_.job_id = job && job->open() ? job->id : "";
  return SortInputs(*journal_, *table, summary_.job_id, job_.loads_regardless(), inputs);
}

bool Coordinator::Hold(const std::string& key, const std::vector<Input>& inputs) {
  std::optional<File> lock;
  std::optional<journal::JobRecord> record;
  const journal::TableKey table = journal_->RememberTable(table_ids_);
  if (!job_.ledger_table.empty()) {
    journal::Ledger ledger({planner_->servers(), now_, job_.ledger_table, table_ids_});
    Retry({.retries = job_.patience.retries}, "the ledger", reporter_.warner(), [&] {
      ledger.Create();
      ledger.ImportJobs(*journal_, table, key);
      ledger.ImportFiles(*journal_, table, inputs);
    });
    ledger_read_ = true;
  }
  // Runs that read their own pipes are different jobs, however alike their commands.
  const bool shareable =
      job_.name.empty() &&
      (std::ranges::any_of(job_.inputs, source::IsStandardInput) ||
       std::ranges::any_of(inputs, [&](const Input& input) { return IsPipe(job_, input); }));
  journal_->Transaction([&] {
    for (int slot = 0; !lock; ++slot) {
      const std::string slot_key = slot == 0 ? key : fmt::format("{}#{}", key, slot);
      record = journal_->LatestJob(table, slot_key);
      if (record && key.starts_with("name:") && !job_.again)
        RefuseOtherQuery(*journal_, *record, inputs);
      if (record && record->state == journal::JobState::kLoaded && key.starts_with("name:") &&
          !job_.again) {
        return;
      }
      resumed_ = record && record->open();
      if (!wanted_job_.empty() && !(resumed_ && record->id == wanted_job_)) {
        throw Error(ErrorKind::kCheck,
                    fmt::format("job {} has ended, or its table was dropped", wanted_job_),
                    fmt::format("`partload abort {} --force` forgets it", wanted_job_));
      }
      if (!resumed_) {
        PlaceInStateDir(now_, RandomHex(kJobIdDigits), journal_->state_dir());
        record = {
            .id = now_.job_id, .table = table, .key = slot_key, .request = job_, .plan = now_};
        journal_->AddJob(*record);
      }
      summary_.job_id = record->id;
      lock = journal_->TryLock(record->id);
      if (!lock && !shareable) throw HeldElsewhere(record->id);
    }
  });
  summary_.job_id = record->id;
  if (!lock) {
    Account(journal::JobLog(*journal_, record->id), summary_);
    summary_.already_loaded = true;
    return false;
  }
  services_.emplace(Services{*planner_, *journal_, reporter_, table_ids_, work_dir()});
  held_.emplace(*services_, record->id, std::move(*lock));
  Failpoint("job.opened");
  return true;
}

// Goes on with an earlier run's job, keeping its staged batches if they are still right.
void Coordinator::Adopt() {
  Plan earlier = *held_->plan();
  const std::string rejects_dir = job_.read.rejects_dir;
  now_.recipe.read.rejects_dir =
      rejects_dir.empty() ? earlier.recipe.read.rejects_dir : rejects_dir;
  PlaceInStateDir(now_, held_->id(), journal_->state_dir());

  std::vector<journal::BatchRecord> batches = held_->log().Batches();
  // These came from a scheduler's manifests, which it gives again with each try at the commit.
  if (!batches.empty() && batches[0].batch.slices.empty()) {
    held_->log().ForgetBatches();
    batches.clear();
  }
  std::optional<std::string> change = cluster::LayoutChange(earlier, now_);
  Plan comparable = now_;
  if (earlier.recipe.read.rejects_dir.empty()) comparable.recipe.read.rejects_dir.clear();
  if (!change && !SameRows(earlier, comparable)) change = "the options for reading differ";
  if (!change && !store::StageAlike(held_->request().ship, job_.ship))
    change = "the copy method differs";
  const auto is_spent = [](const journal::BatchRecord& record) {
    return std::ranges::any_of(record.batch.slices,
                               [](const Slice& slice) { return !slice.input.resumable(); });
  };
  if (!change && std::ranges::any_of(batches, is_spent)) change = "its input can be read only once";
  if (change && !batches.empty()) {
    reporter_.Note(fmt::format("staging job {} afresh, since {}", held_->id(), *change));
    placement::UpdateReplicas(earlier, now_);
    held_->SetPlan(std::move(earlier));
    held_->Discard();
  } else if (!change) {
    for (const auto& [key, placement] : Placements(now_)) {
      for (Shard& shard : placement->shards) {
        const std::vector<int>& before =
            FindPlacement(earlier, key)->shard(shard.number).destinations;
        if (before.size() == 1 && shard.replicas[before[0]].problem.empty())
          shard.destinations = before;
      }
    }
    // A stream takes new copies now and then anyway.
    if (!batches.empty() || !job_.stream.follow) now_.recipe.lookups = earlier.recipe.lookups;
    Plan ways = earlier;
    placement::UpdateReplicas(ways, now_);
    // With more to stage, a full disk is left. The check before the commit then misses the parts
    // that are on it, and has their batches staged again.
    const auto is_staged = [](const auto& record) { return record.manifest.has_value(); };
    if (batches.empty() || !std::ranges::all_of(batches, is_staged)) KeepDisks(ways, now_);
    for (const auto& [key, placement] : Placements(now_)) {
      for (Shard& shard : placement->shards)
        shard.replicas = FindPlacement(ways, key)->shard(shard.number).replicas;
    }
  }
  held_->SetRequest(job_);
  held_->SetPlan(now_);
  // The ledger knows nothing of what a lost journal had staged, whose names would be used again.
  if (batches.empty() && held_->ledger() && held_->log().Record().commits > 0) held_->Sweep();
}

void Coordinator::Precheck(std::vector<Check> checks, bool can_build, const SortedInputs& sorted) {
  const uint64_t bytes = BytesOf(sorted.wanted);
  checks.push_back(CheckJournal(sorted, resumed_ || job_.dry_run ? summary_.job_id : ""));
  std::ranges::move(CheckHistory(sorted), std::back_inserter(checks));
  const bool all_loaded = sorted.wanted.empty() && !sorted.loaded.empty();
  if (!all_loaded && (!held_ || held_->log().Record().commits == 0)) {
    std::ranges::move(precheck::CheckSaveMode(job_, planner_->servers(), now_),
                      std::back_inserter(checks));
  }
  precheck::Sampled sampled;
  if (can_build) {
    pool_->Configure(held_ ? held_->plan() : std::make_shared<const Plan>(now_), job_.secrets,
                     shares_);
    pool_->ShareAccess(planner_->nodes().KnownLocal());
    pool_->LendConnections(planner_->nodes().Lend());
    const bool thorough = job_.dry_run || bytes >= kLeastSampledBytes;
    sampled = precheck::SampleInputs(now_, job_.secrets, sorted.wanted, *pool_, thorough,
                                     [this](const std::string& message) { Detected(message); });
    std::ranges::move(sampled.checks, std::back_inserter(checks));
  }
  reporter_.Checks(checks);
  WarnOfExpiry({{.first_expiry = sampled.first_expiry}});
  if (sampled.bad_input) throw Error(*sampled.bad_input);
  ThrowIfFailed(checks);
  if (now_.uses_store() && write::BuilderIsNeedless(now_)) {
    reporter_.Note(
        "the embedded engine can write this table, so clickhouse_local_path or --clickhouse-local "
        "is not needed, and can only slow the load");
  }

  Outline outline{.job_id = held_ ? held_->id() : "",
                  .bytes = bytes,
                  .workers = executor().width(),
                  .resumed = resumed_};
  for (const Input& input : sorted.wanted) outline.labels.push_back(input.label);
  outline.estimated_parts =
      sampled.partitions * now_.placement.shards.size() * (bytes / BatchBytes() + 1);
  for (const Shard& shard : now_.placement.shards) {
    if (!now_.uses_store() || !now_.recipe.stages_rows()) break;
    for (const int i : shard.destinations) {
      outline.stores[{shard.number, i}] = &store::StoreFor(planner_->nodes(), shard.replicas[i]);
    }
  }
  reporter_.Planned(now_, outline);
}

void Coordinator::Resume(const journal::JobRecord& record) {
  wanted_job_ = record.id;
  std::vector<Input> inputs;
  for (journal::FileRecord& file : journal::Journal(job_.state_dir).FilesOf(record.id, false)) {
    inputs.push_back(std::move(file.input));
  }
  if (!Open(record.key, inputs))
    throw Error(ErrorKind::kLocked, "another process finished the job");
}

bool Coordinator::Open(const std::string& key, const std::vector<Input>& inputs) {
  precheck::CheckUsage(job_);
  key_ = key;
  if (job_.create.enabled) summary_.creation = preparation().CreateTable(inputs);
  if (job_.dry_run && !summary_.creation.empty()) return false;  // The checks need the table.
  const bool on_spark = !job_.master.empty();
  if (on_spark) executor::PrepareForSpark(job_);
  const int most_workers = on_spark ? 1 : MostWorkers(job_, inputs);
  shares_ = worker::ShareMachine(job_, most_workers, ThreadsPerWorker(job_, inputs));
  if (on_spark) UseExecutor(executor::NewSparkExecutor(job_, shares_.share, work_dir()));
  Warm();
  if (!job_.stream.follow && !executor_) pool_->Warm(shares_.workers);
  if (job_.restores()) backup_server_ = store::OpenBackupPlace(job_.ship, job_.secrets, work_dir());
  planner_.emplace(job_);
  placement::Draft draft = planner_->Look();
  const Table& target = draft.plan.recipe.layout.target;
  job_.database = target.database;
  summary_.table = target.database + "." + target.name;
  placement::RequireDestinations(draft.plan, job_.replace_partitions);
  draft.plan.job_id = RandomHex(kJobIdDigits);
  planner_->CopyLookups(draft);

  std::vector<Check> checks = precheck::CheckCluster(job_, planner_->servers(), draft);
  const std::vector<Check> of_sink =
      precheck::CheckSinkOptions(job_, draft.discovery.layout, draft.plan);
  checks.insert(checks.end(), of_sink.begin(), of_sink.end());
  if (std::ranges::count(of_sink, Check::Level::kFail, &Check::level) > 0) {
    reporter_.Checks(checks);  // Before any node sees a login that is bound to fail.
    ThrowIfFailed(checks);
  }
  const std::vector<Check> of_table = precheck::CheckTables(draft);
  const bool can_build = std::ranges::count(of_table, Check::Level::kFail, &Check::level) == 0;
  checks.insert(checks.end(), of_table.begin(), of_table.end());
  // The engines start while we log in to the nodes.
  if (can_build) pool_->Configure(std::make_shared<const Plan>(draft.plan), job_.secrets, shares_);
  if (!job_.dry_run || journal::Journal::ExistsIn(job_.state_dir)) journal_.emplace(job_.state_dir);
  table_ids_ = planner_->TableIds(draft, false);
  const std::vector<Input> wanted = Peek(key, inputs).wanted;
  preparation().LearnInputColumns(wanted, draft.plan.recipe);
  uint64_t expected = BytesOf(wanted);
  if (!summary_.job_id.empty())
    expected -= std::min(expected, StagedInputBytes({*journal_, summary_.job_id}));
  if (job_.commit_every_bytes != 0) expected = std::min(expected, job_.commit_every_bytes);
  if (draft.plan.recipe.layout.local.engine.ends_with("MergeTree") ||
      (can_build && !draft.plan.fed.empty())) {
    const std::optional<journal::JobRecord> earlier =
        summary_.job_id.empty() ? std::nullopt : journal_->FindJob(summary_.job_id);
    std::ranges::move(planner_->Reach(draft.plan, expected / kInputBytesPerPartByte,
                                      earlier ? &earlier->plan : nullptr),
                      std::back_inserter(checks));
  }
  table_ids_ = planner_->TableIds(draft, true);
  now_ = std::move(draft.plan);

  if (job_.dry_run) {
    const SortedInputs sorted = Peek(key, inputs);
    if (!summary_.job_id.empty() && journal_->IsHeld(summary_.job_id))
      throw HeldElsewhere(summary_.job_id);
    summary_.files = sorted.wanted.size();
    summary_.files_skipped = sorted.loaded.size();
    Precheck(std::move(checks), can_build, sorted);
    if (job_.replace_partitions) ForeseeReplacements(sorted.wanted);
    return false;
  }
  if (!Hold(key, inputs)) {
    reporter_.Checks(CheckHistory({}));
    return false;
  }
  if (held_->log().IsIn(journal::JobState::kCommitting)) {
    for (const auto& [part, attached] : job_.answers) RecordAnswer(*held_, now_, part, attached);
    RollForward(*held_, now_);
  }
  // A refused plan is incomplete, which is no reason to give up what an earlier run has staged.
  if (resumed_ && !draft.view_refusal && !draft.lookup_refusal) Adopt();
  Precheck(std::move(checks), can_build,
           SortInputs(*journal_, held_->log().Record().table, held_->id(), job_.loads_regardless(),
                      inputs));
  return true;
}

}  // namespace partload::job
