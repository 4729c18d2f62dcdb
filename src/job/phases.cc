#include "job/phases.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "job/admin.h"
#include "job/batch_runner.h"
#include "job/dispatch.h"
#include "job/orphans.h"
#include "plan/disks.h"

namespace partload::job {
namespace {

// Small enough for a JSON number in any language.
constexpr uint64_t kAttemptNumbers = uint64_t{1} << 48;

void CutAll(Session& session, const std::vector<Input>& inputs, PlanFile& file) {
  commit::JobLog& log = session.held().log();
  const std::unique_ptr<read::Batcher> batcher = session.Cut(ClaimForBatchJob(session, inputs));
  while (const std::optional<Batch> batch = batcher->Next()) log.AddBatch(*batch);
  for (commit::BatchRecord& record : log.Batches()) file.batches.push_back(std::move(record.batch));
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
  const std::unique_ptr<read::Batcher> batcher = read::CutInputs(
      plan, job.secrets, read::ListInputs(job.inputs, plan.read, job.secrets, plan.patience),
      {.batch_bytes = 1024 * kGiB});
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
  for (const StagedPart& part : manifest.parts) {
    const std::optional<StagedName> name = StagedName::Parse(part.name);
    const bool placed = part.shard >= 1 && part.shard <= std::ssize(plan.layout.shards) &&
                        part.replica >= 0 &&
                        part.replica < std::ssize(plan.shard(part.shard).replicas);
    if (!placed || !name || name->ToString() != part.name || name->job_id != plan.job_id ||
        name->batch != manifest.batch || name->attempt != manifest.attempt) {
      refuse("lists a part that is not its own: " + part.name);
    }
    rows += part.extra ? 0 : part.rows;
  }
  if (manifest.batch == 0 || !manifest.rows.AddsUp() || rows != manifest.rows.staged)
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

void RecordManifests(HeldJob& job, const PlanFile& file,
                     const std::map<uint64_t, Manifest>& chosen) {
  commit::JobLog& log = job.log();
  std::optional<std::string> change = cluster::LayoutChange(file.plan.layout, job.plan()->layout);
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
  CheckRejected(file.plan, rejected);
  log.journal().Transaction([&] {
    for (const auto& [number, manifest] : chosen) {
      if (file.batches.empty()) log.AddBatch({number});
      log.SetManifest(manifest);
    }
  });
}

}  // namespace

Summary PlanJob(Job job, Observer& observer, PlanFile& file) {
  return RunSession(std::move(job), observer, [&](Session& session) {
    const bool brings_input = session.job().inputs.empty();
    NamedInputs named;
    if (brings_input) {
      named.key = JobKey(session.job(), {RandomHex(32)});
    } else {
      named = NameInputs(session.job());
    }
    if (!std::ranges::all_of(named.inputs, &Input::repeatable) ||
        !session.job().secrets.query.empty()) {
      throw Error(ErrorKind::kUsage, "a plan cannot hold standard input, a pipe or a query",
                  "plan without input, and give it to `partload stage`");
    }
    file.state = "loaded";
    const bool open = session.Open(named.key, named.inputs);
    file.job = session.summary().job_id;
    if (!open) return;
    file.plan = *session.held().plan();
    if (!brings_input) CutAll(session, named.inputs, file);
    if (brings_input ? session.held().log().Record().commits > 0 : file.batches.empty()) {
      session.Close();
    } else {
      file.state = "open";
    }
  });
}

Manifest StageAlone(Job job, const PlanFile& file, uint64_t number, Observer& observer) {
  if (file.state != "open") throw Error(ErrorKind::kUsage, "this plan's job is already loaded");
  Plan plan = file.plan;
  if (!job.read.format.empty()) plan.read.format = job.read.format;
  job.ship = plan.ship;
  const Batch batch = BatchToStage(job, plan, file, number);
  const WorkDir work_dir(job.temp_dir);
  Reporter reporter(observer);
  const uint64_t max_errors = plan.read.max_errors;
  Workshop workshop(std::move(plan), job.secrets, PlanCrew(job, 1).share, work_dir.path());
  return workshop.Stage({batch, 1 + RandomNumber() % kAttemptNumbers, max_errors},
                        {[&](const StageProgress& progress) { reporter.Staging(number, progress); },
                         reporter.warner()});
}

Summary CommitJob(Job job, const PlanFile& file, const std::vector<Manifest>& manifests,
                  Observer& observer) {
  return RunSession(std::move(job), observer, [&](Session& session) {
    const Job& request = session.job();
    const std::optional<commit::JobRecord> record = LookUpJob(request.state_dir, file.job);
    if (file.state == "loaded" || (record && record->state == commit::JobState::kLoaded)) {
      session.summary().already_loaded = true;
      if (!record) return;
      session.summary() = StatusOfJob(request.state_dir, *record).summary;
      session.summary().already_loaded = true;
      // An attempt that lost may have finished after the commit.
      if (request.method == Method::kParts)
        RemoveOrphans(request, record->id, true, session.reporter().warner());
      return;
    }
    session.Resume(RequireJob(request.state_dir, file.job));
    if (session.held().log().Record().commits == 0 || session.held().log().HasBatches()) {
      RecordManifests(session.held(), file, OneForEachBatch(file, manifests));
      session.Commit(true);
    }
    session.held().Sweep();
    session.Close();
  });
}

}  // namespace partload::job
