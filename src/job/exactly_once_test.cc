// Runs the real claims, staging, decision and rolling forward, with the real journal, against a
// simulated cluster that fails, loses parts and kills the run at seeded moments.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>
#include <set>

#include "job/claims.h"
#include "job/decide.h"
#include "job/dispatch.h"
#include "job/roll_forward.h"

namespace partload::job {
namespace {

constexpr uint64_t kRowsInFile = 4;
using Row = std::pair<std::string, uint64_t>;  // A file's name, and a place in it.

Plan TwoShards() {
  const Table table{.name = "t",
                    .create_query = "CREATE TABLE t (n UInt8) ENGINE = MergeTree ORDER BY n"};
  return {.recipe = {.layout = {.target = table, .local = table}},
          .placement = {{{.number = 1, .replicas = {{}}, .destinations = {0}},
                         {.number = 2, .replicas = {{}}, .destinations = {0}}}}};
}

// The servers, the workers and the clock. Each call may fail before or after it takes effect.
class World : public placement::Cluster,
              public commit::Committer,
              public executor::Executor,
              public Clock {
 public:
  explicit World(uint64_t seed) : random_(seed) {}

  void Calm() { faults_left_ = 0; }
  bool OneIn(uint64_t n) const { return random_() % n == 0; }
  const std::map<Row, int>& table() const { return table_; }
  size_t staged_parts() const { return staged_.size(); }

  placement::Draft Look(const Plan* /*earlier*/) override {
    MayFail();
    // Somebody tidies detached/ before the decision.
    if (!staged_.empty() && faults_left_ > 0 && OneIn(4)) {
      --faults_left_;
      const auto victim = std::next(staged_.begin(), random_() % staged_.size());
      if (!decided_.contains(victim->first)) staged_.erase(victim);
    }
    return {.plan = TwoShards()};
  }
  std::vector<Check> Reach(Plan&, uint64_t, const Plan*) override { return {}; }
  void ReachOnDemand(const Plan&) override {}
  const cluster::Servers& servers() const override { return servers_; }
  store::Nodes& nodes() override { return nodes_; }

  int width() const override { return 1; }
  void Cancel() override {}
  Manifest Stage(const std::shared_ptr<const Plan>& plan, const worker::StageTask& task,
                 const worker::StageListener&) override {
    Manifest manifest{.job_id = plan->job_id, .batch = task.batch.number, .attempt = task.attempt};
    for (const int shard : {1, 2}) {
      MayFail();
      const StagedName name{plan->job_id, manifest.batch, manifest.attempt, manifest.parts.size()};
      EXPECT_TRUE(names_.insert(name.ToString()).second) << "a staged name was used twice";
      std::vector<Row>& rows = staged_[name.ToString()];
      for (const Slice& slice : task.batch.slices) {
        for (uint64_t at = slice.begin; at < slice.end; ++at) {
          if (static_cast<int>(at % 2) + 1 == shard) rows.emplace_back(slice.input.name, at);
        }
      }
      manifest.parts.push_back({.name = name.ToString(), .shard = shard, .rows = rows.size()});
      manifest.rows.read = manifest.rows.staged += rows.size();
    }
    MayFail();
    return manifest;
  }

  std::vector<Check> Precheck(const Job&, const cluster::Servers&, const Plan&) const override {
    return {};
  }
  std::string Congestion(const commit::Context&) const override { return ""; }
  void TakeAnswer(const commit::Context&, journal::PartRecord, bool) const override {}
  std::set<std::string> Staged(const commit::Context&, const commit::ReplicaParts&) const override {
    const std::lock_guard lock(mutex_);
    MayFail();
    std::set<std::string> names;
    for (const auto& [name, rows] : staged_) names.insert(name);
    return names;
  }
  void Prepare(const commit::Context&, const std::vector<journal::PartRecord>& parts,
               std::vector<commit::Replacement>&) const override {
    MayFail();
    for (const journal::PartRecord& record : parts) decided_.insert(record.part.name);
  }
  // As on plain MergeTree: a part that has left detached/ after an intent is attached.
  void Commit(const commit::Context& context, bool /*fresh*/) const override {
    EXPECT_TRUE(context.log.IsIn(journal::JobState::kCommitting));
    for (journal::PartRecord& record : context.log.Parts()) {
      if (record.state == journal::PartState::kAttached) continue;
      const auto part = staged_.find(record.part.name);
      EXPECT_TRUE(part != staged_.end() || record.state == journal::PartState::kIntent);
      record.state = journal::PartState::kIntent;
      context.log.Save({record});
      MayFail();
      if (part != staged_.end()) {
        for (const Row& row : part->second) ++table_[row];
        staged_.erase(part);
      }
      MayFail();
      record.state = journal::PartState::kAttached;
      context.log.Save({record});
    }
  }
  commit::Swept Sweep(const commit::Context& context) const override {
    MayFail();
    std::erase_if(staged_, [&](const auto& part) {
      return StagedName::Parse(part.first)->job_id == context.log.id();
    });
    MayFail();
    return {};
  }

  Duration Uptime() override { return now_; }
  int64_t UnixSeconds() override { return now_.count() / 1000; }
  void Sleep(Duration duration) override { now_ += duration; }

 private:
  // Nothing tidies up after kInterrupted here, so it stands for a kill.
  void MayFail() const {
    if (faults_left_ == 0 || !OneIn(6)) return;
    --faults_left_;
    throw Error(OneIn(3) ? ErrorKind::kTemporary : ErrorKind::kInterrupted, "a simulated fault");
  }

  mutable std::mutex mutex_;  // Only Staged() is called from several threads.
  mutable std::mt19937_64 random_;
  mutable int faults_left_ = 8;
  mutable std::map<std::string, std::vector<Row>> staged_;
  mutable std::set<std::string> decided_;
  mutable std::map<Row, int> table_;
  std::set<std::string> names_;
  Duration now_{0};
  const Job job_;
  const cluster::Servers servers_{job_.server, "", job_.patience.timeout};
  store::Nodes nodes_{job_.ship, job_.patience, job_.secrets};
};

// Cuts two rows at a time, behind what the job has cut before.
class PairBatcher : public format::Batcher {
 public:
  PairBatcher(const std::vector<Input>& inputs, const std::vector<Slice>& done) {
    for (const Input& input : inputs) {
      const auto found =
          std::ranges::find(done, input.name, [](const Slice& slice) { return slice.input.name; });
      for (uint64_t at = found == done.end() ? 0 : found->end; at < kRowsInFile; at += 2) {
        slices_.push_back({.input = input,
                           .begin = at,
                           .end = at + 2,
                           .last = at + 2 == kRowsInFile,
                           .bytes = 2});
      }
    }
  }

  std::optional<Batch> Next() override {
    if (next_ == slices_.size()) return std::nullopt;
    return Batch{.slices = {slices_[next_++]}};
  }

 private:
  std::vector<Slice> slices_;
  size_t next_ = 0;
};

class Unobserved : public Observer {
  void OnChecks(const std::vector<Check>&) override {}
  void OnPlan(const Plan&, const Outline&) override {}
  void OnProgress(const Progress&) override {}
  void OnNote(const std::string&) override {}
  void OnWarning(const std::string&) override {}
};

// One run of the command that loads the files named by the letters of `files`.
void RunLoad(World& world, journal::Journal& journal, journal::TableKey table,
             const std::string& files) {
  Unobserved observer;
  Reporter reporter(observer);
  Services services{.cluster = world,
                    .journal = journal,
                    .reporter = reporter,
                    .committer_for = [&](const Job&) -> const commit::Committer& { return world; },
                    .clock = &world};
  std::optional<journal::JobRecord> record = journal.LatestJob(table, files);
  Plan now = TwoShards();
  if (!record || !record->open()) {
    static int jobs = 0;
    now.job_id = fmt::format("job{}", ++jobs);
    record = {.id = now.job_id, .table = table, .key = files, .plan = now};
    journal.AddJob(*record);
  }
  HeldJob job(services, record->id, journal.TryLock(record->id).value());
  if (record->state == journal::JobState::kCommitting) RollForward(job, now);

  std::vector<Input> inputs;
  for (const char name : files) inputs.push_back({.name = {name}, .size = kRowsInFile});
  const std::vector<Input> claimed = ClaimInputs(job, now, inputs).wanted;
  PairBatcher batcher(claimed, job.Positions());
  const uint64_t commit_every = world.OneIn(2) ? 2 : 0;
  for (bool more = true; more;) {
    more = StageBatches(job, world, &batcher, commit_every);
    if (!job.log().HasBatches()) continue;
    std::vector<commit::Replacement> replacements;
    DecideBatches(job, world, replacements);
    CommitDecided(job);
  }
  job.End(journal::JobState::kLoaded, true);
}

TEST(ExactlyOnce, HoldsWhenOverlappingJobsFailAndTakeOverFromEachOther) {
  // In memory, so that the journal's syncs cost nothing.
  const TempDir folder("/dev/shm");
  journal::Journal journal(folder.path());
  const std::vector<std::string> commands = {"ab", "bc", "abc"};
  int failures = 0;
  for (uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    World world(seed);
    const journal::TableKey table = journal.RememberTable({fmt::format("table{}", seed)});
    for (int run = 0; run < 6; ++run) {
      try {
        RunLoad(world, journal, table, commands[world.OneIn(3) ? 2 : world.OneIn(2)]);
      } catch (const Error& error) {
        ASSERT_TRUE(error.kind() == ErrorKind::kInterrupted ||
                    error.kind() == ErrorKind::kTemporary)
            << error.message();
        ++failures;
      }
    }
    world.Calm();
    for (const std::string& files : commands) RunLoad(world, journal, table, files);
    ASSERT_EQ(world.table().size(), 3 * kRowsInFile);
    for (const auto& [row, copies] : world.table()) ASSERT_EQ(copies, 1) << row.first << row.second;
    ASSERT_EQ(world.staged_parts(), 0);
  }
  EXPECT_GT(failures, 100);
}

}  // namespace
}  // namespace partload::job
