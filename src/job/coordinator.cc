#include "job/coordinator.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/failpoint.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "format/batch/cut.h"
#include "format/tally.h"
#include "job/account.h"
#include "job/decide.h"
#include "job/dispatch.h"
#include "job/roll_forward.h"
#include "job/save_mode.h"
#include "route/budget.h"
#include "source/query.h"

namespace partload::job {

Coordinator::Coordinator(Job job, Observer& observer) : job_(std::move(job)), reporter_(observer) {
  summary_.table = job_.database.empty() ? job_.table : job_.database + "." + job_.table;
  summary_.method = job_.method;
  summary_.dry_run = job_.dry_run;
}

Coordinator::~Coordinator() = default;

const std::string& Coordinator::work_dir() {
  if (!work_dir_) work_dir_.emplace(job_.temp_dir);
  return work_dir_->path();
}

Preparation& Coordinator::preparation() {
  if (!preparation_) preparation_.emplace(job_, reporter_, work_dir());
  return *preparation_;
}

void Coordinator::LearnInputColumns(const std::vector<Input>& inputs) {
  if (!preparation().LearnInputColumns(inputs, now_.recipe)) return;
  Plan plan = *held_->plan();
  plan.recipe.read.input_columns = now_.recipe.read.input_columns;
  plan.recipe.read.columns = now_.recipe.read.columns;
  held_->SetPlan(std::move(plan));
}

void Coordinator::Warm() {
  if (!pool_) pool_.emplace(work_dir(), job_.patience.timeout);
  pool_->Warm(1);
}

SortedInputs Coordinator::Sort(const std::vector<Input>& inputs) {
  const journal::TableKey table = held_->log().Record().table;
  if (journal::Ledger* ledger = held_->ledger()) {
    held_->RetryStep("the ledger", [&] { ledger->ImportFiles(*journal_, table, inputs); });
  }
  return SortInputs(*journal_, table, held_->id(), job_.loads_regardless(), inputs);
}

std::vector<Input> Coordinator::Claim(const std::vector<Input>& inputs) {
  SortedInputs sorted = ClaimInputs(*held_, now_, inputs);
  Failpoint("job.claimed");
  summary_.files += sorted.wanted.size();
  summary_.files_skipped = sorted.loaded.size();
  summary_.files_busy = sorted.busy.size();
  return std::move(sorted.wanted);
}

void Coordinator::Pin(const std::vector<Slice>& positions) {
  journal_->Transaction([&] {
    for (const Slice& position : positions) held_->log().SetPosition(position);
  });
  if (journal::Ledger* ledger = held_->ledger()) {
    held_->RetryStep("the ledger", [&] { ledger->RecordPositions(held_->log()); });
  }
}

Coordinator::BatchSize Coordinator::SizeOfBatch(bool may_spill) {
  BatchSize size{route::BatchBytesFor(shares_.share), true};
  // A stream's batches stay small, so that its checkpoints come on time.
  if (may_spill && TraitsOf(job_.method).builds_whole_batch && !job_.stream.follow) {
    const uint64_t spill = route::SpillBytesFor(job_.spill_limit, work_dir(), shares_.workers);
    // What each view gives waits on the same disk.
    const uint64_t spilled = spill / 10 * 9 / (1 + now_.recipe.views.size());
    if (spilled > size.bytes) size = {spilled, false};
  }
  if (job_.batch_bytes != 0) size = {job_.batch_bytes, false};
  if (job_.commit_every_bytes != 0) {
    const uint64_t most = std::max<uint64_t>(1, job_.commit_every_bytes / shares_.workers);
    size = {std::min(size.bytes, most), false};
  }
  return size;
}

void Coordinator::Detected(const std::string& message) {
  // A stream cuts again at each checkpoint, and should say each thing once.
  constexpr size_t kMostKinds = 100;
  const std::string finding = message.substr(std::min(message.rfind(": "), message.size()));
  if (detected_.size() < kMostKinds && detected_.insert(finding).second) reporter_.Note(message);
}

std::unique_ptr<format::Batcher> Coordinator::Cut(std::vector<Input> inputs, bool may_spill) {
  touched_ = true;
  std::vector<Slice> done = held_->Positions();
  std::set<std::string> finished;
  for (const Slice& slice : done) {
    if (slice.last) finished.insert(slice.input.name);
  }
  std::erase_if(inputs, [&](const Input& input) { return finished.contains(input.name); });
  LearnInputColumns(inputs);
  const auto [bytes, fills_memory] = SizeOfBatch(may_spill);
  return format::CutInputs(
      now_.recipe, job_.secrets, std::move(inputs),
      {.batch_bytes = bytes,
       .adapts = fills_memory,
       .workers = executor().width(),
       .done = std::move(done),
       .detected = [this](const std::string& message) { Detected(message); },
       .patience = job_.patience,
       .cut_ranges =
           [this](const format::RangeRequest& request) { return pool_->CutRanges(request); }});
}

void Coordinator::UseOneWorker() {
  shares_ = worker::ShareMachine(job_, 1);
  pool_->Configure(held_->plan(), job_.secrets, shares_);
}

// A stream may run for months, and the servers reload their dictionaries meanwhile.
void Coordinator::RenewLookups() {
  constexpr Duration kLifetime = std::chrono::minutes(1);
  if (!job_.stream.follow || held_->plan()->recipe.lookups.empty() || Since(copied_) < kLifetime ||
      held_->log().HasBatches()) {
    return;
  }
  held_->RetryStep("copying the dictionaries", [&] {
    held_->CheckClusterAgain();
    Plan plan = *held_->plan();
    placement::Draft draft = planner_->Look(&plan);
    draft.plan = plan;
    planner_->CopyLookups(draft);
    if (draft.lookup_refusal) throw Error(*draft.lookup_refusal);
    held_->SetPlan(std::move(draft.plan));
  });
  copied_ = SteadyClock::now();
}

bool Coordinator::Stage(format::Batcher* batcher, uint64_t limit_bytes) {
  touched_ = true;
  RenewLookups();
  return StageBatches(*held_, executor(), batcher, limit_bytes);
}

void Coordinator::Commit(bool final) {
  if (final && !job_.stream.follow) AddBatchForSaveMode(*held_);
  if (!held_->log().HasBatches()) return;
  touched_ = true;
  if (final) pool_->Dismiss();
  WarnOfExpiry(held_->log().Manifests());
  DecideBatches(*held_, executor(), summary_.replacements);
  CommitDecided(*held_);
}

void Coordinator::Close() {
  Account(held_->log(), summary_);
  const journal::JobRecord record = held_->log().Record();
  // A name is remembered even for a job without rows.
  held_->End(journal::JobState::kLoaded, job_.name.empty());
  Failpoint("job.ended");
  held_.reset();
  summary_.already_loaded = record.commits == 0 && summary_.files_skipped > 0;
  if (record.commits == 0 && job_.name.empty()) summary_.job_id.clear();
  CheckAccount(record, summary_);
}

// Earlier runs count too, and so do other jobs' commits that this run took up.
std::string Coordinator::StateAfterFailure() {
  std::vector<std::string> facts;
  const journal::JobRecord own = held_ ? held_->log().Record() : journal::JobRecord{};
  if (own.state == journal::JobState::kCommitting || summary_.rows_attached > 0) {
    facts.push_back(StateOfTable(own, summary_.rows_attached));
  } else if (reporter_.has_committed()) {
    facts.emplace_back("this run worked on the commit of an earlier job, and loaded nothing else");
  }
  if (!journal_ && journal::Journal::ExistsIn(job_.state_dir)) journal_.emplace(job_.state_dir);
  if (journal_) {
    for (const journal::JobRecord& other : journal_->Jobs(0)) {
      const bool same_table = other.request.table == job_.table &&
                              (job_.database.empty() || other.request.database == job_.database);
      const bool matters =
          other.state == journal::JobState::kCommitting || (other.key == key_ && other.commits > 0);
      if (other.id == own.id || !same_table || !matters || journal_->IsHeld(other.id)) continue;
      Summary its;
      Account({*journal_, other.id}, its);
      facts.push_back(fmt::format("job {}: {}", other.id, StateOfTable(other, its.rows_attached)));
    }
  }
  if (!facts.empty()) return Join(facts, "; ");
  if (!summary_.creation.empty() && !job_.dry_run) return "the table was created, and is empty";
  return job_.ledger_table.empty() || ledger_read_ || job_.dry_run
             ? "the table is unchanged"
             : "this run changed nothing, and did not read what the ledger says of earlier runs";
}

void Coordinator::Tidy(const Error& error) {
  const InterruptShield shield;
  if (pool_) pool_->Dismiss();
  Account(held_->log(), summary_);
  const journal::JobRecord record = held_->log().Record();
  summary_.state = StateAfterFailure();
  if (record.state != journal::JobState::kStaging) return;

  const std::vector<journal::BatchRecord> batches = held_->log().Batches();
  const auto is_reusable = [](const journal::BatchRecord& each) {
    return each.manifest && std::ranges::all_of(each.batch.slices, [](const Slice& slice) {
             return slice.input.resumable();
           });
  };
  const bool may_pass =
      error.kind() == ErrorKind::kTemporary || error.kind() == ErrorKind::kInterrupted;
  // A run that was refused at the door leaves an earlier run's work alone.
  if (!touched_ ? resumed_ : may_pass && std::ranges::any_of(batches, is_reusable)) {
    if (!batches.empty()) summary_.state += "; what is staged is kept for the next run";
    return;
  }
  if (touched_) held_->Discard();
  if (record.commits > 0 || !held_->log().Positions().empty()) return;
  held_->End(journal::JobState::kAborted, true);
  summary_.job_id.clear();
}

Summary Coordinator::Finish(std::optional<Error> error) {
  try {
    if (held_ && error) Tidy(*error);
    if (held_ && !error) Account(held_->log(), summary_);
    if (!held_ && error) summary_.state = StateAfterFailure();
  } catch (...) {
    reporter_.Warn("the next run will tidy up: " + CurrentError().message());
  }
  if (error && summary_.state.empty()) {
    summary_.state = "the table may have some of the rows; `partload status` will tell";
  }
  // No partition is replaced while rows are set aside.
  if (error && job().replace_partitions && error->hint() == format::kSetAsideHint)
    error = error->As(error->kind(), "mend the input, then run the same command again");
  summary_.error = std::move(error);
  summary_.elapsed = Since(start_);
  summary_.rows_read_now = reporter_.rows_read();
  summary_.times = reporter_.times();
  return summary_;
}

Summary Coordinate(Job job, Observer& observer, const std::function<void(Coordinator&)>& body) {
  Coordinator coordinator(std::move(job), observer);
  std::optional<Error> error;
  try {
    body(coordinator);
  } catch (...) {
    error = CurrentError();
  }
  return coordinator.Finish(std::move(error));
}

bool IsPipe(const Job& job, const Input& input) {
  return !input.repeatable && job.secrets.query.empty();
}

std::string JobKey(const Job& job, const std::vector<std::string>& inputs) {
  if (!job.name.empty()) return "name:" + job.name;
  std::string text =
      fmt::format("{} {} {} {}", static_cast<int>(job.method), job.again, job.replace_partitions,
                  job.secrets.query.empty() ? "" : source::QueryInput(job.secrets.query).name);
  if (job.sink.destroys())
    text += fmt::format(" {} {}", static_cast<int>(job.sink.save_mode), job.sink.custom_sql);
  for (const std::string& input : inputs) text += '\0' + input;
  return Fingerprint(text);
}

}  // namespace partload::job
