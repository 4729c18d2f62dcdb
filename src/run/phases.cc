#include "run/phases.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "cluster/layout_change.h"
#include "executor/spark_executor.h"
#include "format/batch/cut.h"
#include "job/dispatch.h"
#include "model/disks.h"
#include "run/admin.h"
#include "run/batch_runner.h"
#include "run/orphans.h"
#include "source/inputs.h"
#include "store/restore/staging_tables.h"

namespace partload::run {
namespace {

// Small enough for a JSON number in any language.
constexpr uint64_t kAttemptNumbers = uint64_t{1} << 48;

void CutAll(job::Coordinator& coordinator, const std::vector<Input>& inputs, PlanFile& file) {
  journal::JobLog& log = coordinator.held().log();
  // A scheduler shares the batches among machines, whose number and disks are not known here.
  const std::unique_ptr<format::Batcher> batcher =
      coordinator.Cut(ClaimForBatchJob(coordinator, inputs), false);
  while (const std::optional<Batch> batch = batcher->Next()) log.AddBatch(*batch);
  for (journal::BatchRecord& record : log.Batches())
    file.batches.push_back(std::move(record.batch));
}

Batch BatchToStage(Job& job, const Plan& plan, const PlanFile& file, uint64_t number) {
  if (job.inputs.empty() && job.secrets.query.empty()) {
    const auto found = std::ranges::find(file.batches, number, &Batch::number);
    if (found != file.batches.end()) return *found;
    throw Error(ErrorKind::kUsage, fmt::format("the plan has no batch {}", number),
                "name one of its batches, or give the input");
  }
  if (!file.batches.empty()) {
    throw Error(ErrorKind::kUsage, "this plan has batches of its own, so it takes no other input");
  }
  const std::unique_ptr<format::Batcher> batcher = format::CutInputs(
      plan.recipe, job.secrets,
      source::ListInputs(job.inputs, plan.recipe.read, job.secrets, plan.access.patience),
      {.batch_bytes = 1024 * kGiB, .patience = plan.access.patience});
  Batch whole{number};
  while (std::optional<Batch> batch = batcher->Next()) {
    std::ranges::move(batch->slices, std::back_inserter(whole.slices));
  }
  return whole;
}

void CheckManifest(const Plan& plan, const Manifest& manifest) {
  const auto refuse = [&](const std::string& why) {
    throw Error(ErrorKind::kUsage, fmt::format("the manifest of batch {} {}", manifest.batch, why));
  };
  if (manifest.job_id != plan.job_id) refuse("belongs to job " + manifest.job_id);
  uint64_t rows = 0;
  uint64_t fed = 0;
  for (const StagedPart& part : manifest.parts) {
    const std::optional<StagedName> name = StagedName::Parse(part.name);
    const Placement* placement = FindPlacement(plan, part.table);
    const bool placed = placement != nullptr && part.shard >= 1 &&
                        part.shard <= std::ssize(placement->shards) && part.replica >= 0 &&
                        part.replica < std::ssize(placement->shard(part.shard).replicas);
    if (!placed || !name || name->ToString() != part.name || name->job_id != plan.job_id ||
        name->batch != manifest.batch || name->attempt != manifest.attempt) {
      refuse("lists a part that is not its own: " + part.name);
    }
    if (plan.restores() != store::IsStagingTableOf(part.staging_table, manifest))
      refuse("does not name the staging table of " + part.name);
    (part.table.empty() ? rows : fed) += part.extra ? 0 : part.rows;
  }
  if (manifest.batch == 0 || !manifest.rows.AddsUp() || rows != manifest.rows.staged ||
      fed != manifest.rows.fed)
    refuse("does not add up");
}

std::map<uint64_t, Manifest> OneForEachBatch(const PlanFile& file,
                                             const std::vector<Manifest>& manifests) {
  std::map<uint64_t, Manifest> chosen;
  for (const Manifest& manifest : manifests) {
    CheckManifest(file.plan, manifest);
    if (chosen.emplace(manifest.batch, manifest).first->second.attempt != manifest.attempt) {
      throw Error(ErrorKind::kUsage, fmt::format("batch {} has two manifests", manifest.batch),
                  "give the manifest of one attempt");
    }
  }
  for (const Batch& batch : file.batches) {
    if (chosen.contains(batch.number)) continue;
    throw Error(ErrorKind::kUsage, fmt::format("batch {} has no manifest", batch.number),
                "stage it, and give every batch's manifest");
  }
  if (!file.batches.empty() && chosen.size() != file.batches.size()) {
    throw Error(ErrorKind::kUsage, "there is a manifest of a batch that the plan does not have");
  }
  return chosen;
}

void RecordManifests(job::HeldJob& job, const PlanFile& file,
                     const std::map<uint64_t, Manifest>& chosen) {
  journal::JobLog& log = job.log();
  std::optional<std::string> change = cluster::LayoutChange(file.plan, *job.plan());
  if (!change && !std::ranges::equal(
                     log.Batches(), file.batches, {},
                     [](const auto& record) { return record.batch.number; }, &Batch::number)) {
    change = "the job has been cut again";
  }
  if (change) {
    throw Error(ErrorKind::kCheck, *change + " since this plan was made",
                "plan and stage the job again");
  }
  Plan plan = *job.plan();
  KeepDisks(plan, file.plan);  // The parts went where that plan said.
  job.SetPlan(std::move(plan));
  uint64_t rejected = 0;
  for (const auto& entry : chosen) rejected += entry.second.rows.rejected;
  job::CheckRejected(file.plan, rejected);
  log.journal().Transaction([&] {
    for (const auto& [number, manifest] : chosen) {
      if (file.batches.empty()) log.AddBatch({number});
      log.SetManifest(manifest);
    }
  });
}

}  // namespace

job::Summary PlanJob(Job job, job::Observer& observer, PlanFile& file) {
  return job::Coordinate(std::move(job), observer, [&](job::Coordinator& coordinator) {
    if (const ShipOptions& ship = coordinator.job().ship;
        ship.restores() && !ship.restore.serve.empty()) {
      throw Error(ErrorKind::kUsage, "a planned job cannot use --serve",
                  "give --via s3://BUCKET/PREFIX");
    }
    const bool brings_input = coordinator.job().inputs.empty();
    NamedInputs named;
    if (brings_input) {
      named.key = job::JobKey(coordinator.job(), {RandomHex(32)});
    } else {
      named = NameInputs(coordinator);
    }
    if (!std::ranges::all_of(named.inputs, &Input::repeatable) ||
        !coordinator.job().secrets.query.empty()) {
      throw Error(ErrorKind::kUsage, "a plan cannot hold standard input, a pipe or a query",
                  "plan without input, and give it to `partload stage`");
    }
    if (const Job& own = coordinator.job();
        brings_input && (own.read.has_expressions() || own.create.enabled)) {
      throw Error(ErrorKind::kUsage, "--create, --compute and --where must see the input first",
                  "give `partload plan` the input, or leave them out");
    }
    file.state = "loaded";
    const bool open = coordinator.Open(named.key, named.inputs);
    file.job = coordinator.summary().job_id;
    if (!open) return;
    file.plan = *coordinator.held().plan();
    if (!brings_input) CutAll(coordinator, named.inputs, file);
    if (brings_input ? coordinator.held().log().Record().commits > 0 : file.batches.empty()) {
      coordinator.Close();
    } else {
      file.state = "open";
    }
  });
}

Manifest StageAlone(Job job, const PlanFile& file, uint64_t number, job::Observer& observer) {
  if (file.state != "open") throw Error(ErrorKind::kUsage, "this plan's job is already loaded");
  Plan plan = file.plan;
  if (!job.read.format.empty()) plan.recipe.read.format = job.read.format;
  job.ship = plan.access.ship;
  const Batch batch = BatchToStage(job, plan, file, number);
  const worker::WorkDir work_dir(job.temp_dir);
  job::Reporter reporter(observer);
  const uint64_t max_errors = plan.recipe.read.max_errors;
  worker::BatchStager stager(std::move(plan), job.secrets, worker::ShareMachine(job, 1).share,
                             work_dir.path());
  return stager.Stage(
      {batch, 1 + RandomNumber() % kAttemptNumbers, max_errors},
      {[&](const worker::StageProgress& progress) { reporter.Staging(number, progress); },
       reporter.warner()});
}

job::Summary CommitJob(Job job, const PlanFile& file, const std::vector<Manifest>& manifests,
                       job::Observer& observer) {
  return job::Coordinate(std::move(job), observer, [&](job::Coordinator& coordinator) {
    const Job& request = coordinator.job();
    const std::optional<journal::JobRecord> record = LookUpJob(request.state_dir, file.job);
    if (file.state == "loaded" || (record && record->state == journal::JobState::kLoaded)) {
      coordinator.summary().already_loaded = true;
      if (!record) return;
      coordinator.summary() = StatusOfJob(request.state_dir, *record).summary;
      coordinator.summary().already_loaded = true;
      // An attempt that lost may have finished after the commit.
      if (request.uses_store())
        RemoveOrphans(request, record->id, true, coordinator.reporter().warner());
      return;
    }
    coordinator.Resume(RequireJob(request.state_dir, file.job));
    if (coordinator.held().log().Record().commits == 0 || coordinator.held().log().HasBatches()) {
      RecordManifests(coordinator.held(), file, OneForEachBatch(file, manifests));
      coordinator.Commit(true);
    }
    coordinator.held().Sweep();
    coordinator.Close();
  });
}

job::Summary RunSparkRead(Job job, const executor::SparkRead& read, executor::SparkReader& reader,
                          job::Observer& observer) {
  if (!job.master.empty()) executor::PrepareForSpark(job);
  const Job on_spark = job;
  job.master.clear();  // The coordinator has no batch of its own to give out.
  return job::Coordinate(std::move(job), observer, [&](job::Coordinator& coordinator) {
    if (!coordinator.Open(job::JobKey(coordinator.job(), read.identity), {})) return;
    job::HeldJob& held = coordinator.held();
    if (held.log().Record().commits == 0) {
      coordinator.Stage(nullptr);  // From here on, a failure removes what is staged.
      const PlanFile file = {.job = held.id(), .state = "open", .plan = *held.plan()};
      RecordManifests(held, file, OneForEachBatch(file, reader.Stage(on_spark, file)));
      coordinator.Commit(true);
    }
    coordinator.Close();
  });
}

}  // namespace partload::run
