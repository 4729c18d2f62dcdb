#include "run/diff.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "base/parallel.h"
#include "base/quote.h"
#include "base/text.h"
#include "job/preparation.h"
#include "job/rehearsal.h"
#include "model/release.h"
#include "placement/planner.h"
#include "route/budget.h"
#include "run/diff_rules.h"
#include "source/inputs.h"
#include "source/stream/kafka.h"
#include "worker/work_dir.h"
#include "write/checks.h"

namespace partload::run {
namespace {

constexpr Release kOldestCompared{21, 1};
constexpr size_t kPartitionsInQuery = 100;
// A server says nothing while it hashes a partition, however large.
constexpr Duration kLongestDigest = std::chrono::hours(6);

// The rows and the sums of hashes of some partitions, by id.
class Digests {
 public:
  using Sums = std::vector<uint64_t>;

  // Takes the result of DiffRules::Digest().
  void Add(const std::vector<std::vector<std::string>>& rows) {
    for (const std::vector<std::string>& row : rows) {
      Sums sums;
      for (size_t i = 1; i < row.size(); ++i) sums.push_back(std::stoull(row[i]));
      AddTo(by_id_[row.at(0)], sums);
    }
  }

  void Add(const Digests& other) {
    for (const auto& [id, sums] : other.by_id_) AddTo(by_id_[id], sums);
  }

  // The rows, and then the hashes that count. An empty id stands for all partitions.
  Sums Of(const std::string& id, const DiffRules::Scope& scope) const {
    Sums all(scope.hashes.back() + 2);
    for (auto each = by_id_.lower_bound(id);
         each != by_id_.end() && (id.empty() || each->first == id); ++each) {
      AddTo(all, each->second);
    }
    Sums counted = {all[0]};
    for (const size_t hash : scope.hashes) counted.push_back(all[hash + 1]);
    return counted;
  }

 private:
  static void AddTo(Sums& total, const Sums& more) {
    total.resize(std::max(total.size(), more.size()));
    for (size_t i = 0; i < more.size(); ++i) total[i] += more[i];
  }

  std::map<std::string, Sums> by_id_;
};

// Calls `take` with each run of up to kPartitionsInQuery of them.
template <typename Take>
void InRuns(const std::set<std::string>& partitions, const Take& take) {
  std::vector<std::string> run;
  for (const std::string& id : partitions) {
    run.push_back(id);
    if (run.size() == kPartitionsInQuery) take(std::exchange(run, {}));
  }
  if (!run.empty()) take(run);
}

// Digests the input's parts. Those of a table that folds rows wait until all are built.
class InputSide {
 public:
  InputSide(job::Rehearsal& rehearsal, const DiffRules& rules, size_t shards)
      : rehearsal_(rehearsal), rules_(rules), by_shard_(shards) {}

  // Any thread may call it.
  void Take(const Manifest& manifest) {
    {
      const std::lock_guard lock(mutex_);
      defaulted_.insert(manifest.defaulted.begin(), manifest.defaulted.end());
      for (const StagedPart& part : manifest.parts) partitions_.insert(part.partition_id);
      // A table that cannot be compared is refused before the rest is read.
      rules_.ScopeFor(defaulted_);
      if (rules_.folds()) held_[manifest.batch] = manifest.parts;
    }
    for (size_t i = 0; i < by_shard_.size() && !rules_.folds(); ++i) DigestShard(i, manifest.parts);
  }

  void Finish(int workers) {
    std::vector<StagedPart> parts;
    for (const auto& [batch, its] : held_) parts.insert(parts.end(), its.begin(), its.end());
    InParallel(by_shard_.size(), [&](size_t i) { DigestShard(i, parts); }, workers);
  }

  const route::Names& defaulted() const { return defaulted_; }
  const std::set<std::string>& partitions() const { return partitions_; }
  const Digests& shard(int number) const { return by_shard_.at(number - 1); }

 private:
  void DigestShard(size_t index, const std::vector<StagedPart>& parts) {
    std::map<std::string, std::vector<StagedPart>> by_partition;
    std::set<std::string> ids;
    for (const StagedPart& part : parts) {
      if (std::cmp_not_equal(part.shard, index + 1)) continue;
      by_partition[part.partition_id].push_back(part);
      ids.insert(part.partition_id);
    }
    InRuns(ids, [&](const std::vector<std::string>& run) {
      std::vector<StagedPart> chosen;
      for (const std::string& id : run)
        std::ranges::move(by_partition[id], std::back_inserter(chosen));
      std::string select = rules_.Digest("parts", run);
      const char* joint = " SETTINGS ";
      for (const auto& [name, value] : rules_.DigestSettings()) {
        select += fmt::format("{}{} = {}", std::exchange(joint, ", "), name, value);
      }
      const std::vector<std::vector<std::string>> rows = rehearsal_.Query(chosen, select);
      const std::lock_guard lock(mutex_);
      by_shard_[index].Add(rows);
    });
  }

  job::Rehearsal& rehearsal_;
  const DiffRules& rules_;
  std::mutex mutex_;
  route::Names defaulted_;
  std::set<std::string> partitions_;
  std::map<uint64_t, std::vector<StagedPart>> held_;  // By batch, which is input order.
  std::vector<Digests> by_shard_;
};

// What one replica holds.
struct TableSide {
  const Shard* shard;
  const Replica* replica;
  Digests digests;
  std::set<std::string> other_partitions;
};

class Differ {
 public:
  Differ(Job job, job::Observer& observer, Diff& diff)
      : job_(std::move(job)), reporter_(observer), diff_(diff) {}

  void Run() {
    if (std::ranges::any_of(job_.inputs, source::IsKafka)) {
      throw Error(ErrorKind::kUsage, "diff needs input that has an end, so not Kafka");
    }
    const std::vector<Input> inputs =
        source::ListInputs(job_.inputs, job_.read, job_.secrets, job_.patience);
    diff_.summary.files = inputs.size();
    const worker::WorkDir work_dir(job_.temp_dir);
    executor::WorkerPool pool(work_dir.path(), job_.patience.timeout);
    pool.Warm(1);
    Discover();
    job::Preparation preparation(job_, reporter_, work_dir.path());
    preparation.LearnInputColumns(inputs, plan_.recipe);

    const bool one_stream = inputs.size() == 1 && !inputs[0].repeatable;
    const worker::WorkerShares shares = worker::ShareMachine(job_, one_stream ? 1 : INT16_MAX);
    pool.Configure(std::make_shared<const Plan>(plan_), job_.secrets, shares);
    job::Rehearsal rehearsal(plan_, job_, pool, work_dir.path(), reporter_);
    std::vector<std::string> changing;
    for (const std::vector<std::string>& row : rehearsal.Query(
             {}, "SELECT name FROM system.functions WHERE NOT ifNull(deterministic, 0)")) {
      changing.push_back(row.at(0));
    }
    const DiffRules rules(plan_.recipe, changing);
    InputSide input(rehearsal, rules, plan_.placement.shards.size());
    diff_.summary.rows =
        rehearsal.Read(inputs,
                       {.batch_bytes = job_.batch_bytes != 0 ? job_.batch_bytes
                                                             : route::BatchBytesFor(shares.share),
                        .workers = shares.workers,
                        .detected = [this](const std::string& message) { reporter_.Note(message); },
                        .patience = job_.patience},
                       [&](const Manifest& manifest) { input.Take(manifest); });
    input.Finish(shares.workers);
    pool.Dismiss();

    const DiffRules::Scope scope = rules.ScopeFor(input.defaulted());
    diff_.columns_left_out = scope.left_out;
    for (const std::string& note : scope.notes) reporter_.Note(note);
    if (input.partitions().empty()) {
      throw Error(ErrorKind::kCheck, "the input gives no rows, so there is nothing to compare");
    }
    Compare(input, ReadTable(rules, scope, input.partitions()), scope);
  }

 private:
  void Discover() {
    Job alone = job_;
    alone.ignore_views = true;
    plan_ = placement::Planner(alone).Look().plan;
    const Layout& layout = plan_.recipe.layout;
    diff_.summary.table = layout.target.database + "." + layout.target.name;
    placement::RequireDestinations(plan_, true);
    if (OldestRelease(layout) < kOldestCompared) {
      throw Error(ErrorKind::kCheck, fmt::format("diff needs ClickHouse {}.{} or later",
                                                 kOldestCompared.year, kOldestCompared.month));
    }
    for (const Check& check : write::CheckTableForParts(plan_)) {
      if (check.level != Check::Level::kFail) continue;
      throw Error(ErrorKind::kCheck, "diff must build the table's parts, but " + check.message,
                  "`partload verify JOB` compares a job's counts");
    }
  }

  std::vector<TableSide> ReadTable(const DiffRules& rules, const DiffRules::Scope& scope,
                                   const std::set<std::string>& partitions) {
    std::vector<TableSide> sides;
    for (const Shard& shard : plan_.placement.shards) {
      for (const int i : shard.destinations) sides.push_back({&shard, &shard.replicas[i]});
    }
    const cluster::Servers servers(job_.server, job_.secrets.password,
                                   std::max(job_.patience.timeout, kLongestDigest));
    const std::string& table = plan_.recipe.layout.local.name;
    InParallel(sides.size(), [&](size_t i) {
      TableSide& side = sides[i];
      cluster::Client client = servers.Connect(side.replica->endpoint);
      const auto select = [&](const std::string& sql, const Settings& settings) {
        std::vector<cluster::Row> rows;
        Retry({.retries = job_.patience.retries}, "reading " + client.endpoint(),
              reporter_.warner(), [&] { rows = client.Select(sql, settings); });
        return rows;
      };
      std::set<std::string> wanted = partitions;
      for (const cluster::Row& row :
           select(fmt::format("SELECT DISTINCT partition_id FROM system.parts WHERE active AND "
                              "rows > 0 AND database = {} AND table = {}",
                              SqlString(side.replica->database), SqlString(table)),
                  {})) {
        if (partitions.contains(row[0])) continue;
        (scope.by_partition ? side.other_partitions : wanted).insert(row[0]);
      }
      InRuns(wanted, [&](const std::vector<std::string>& run) {
        side.digests.Add(select(rules.Digest(SqlName(side.replica->database, table), run),
                                rules.DigestSettings()));
      });
    });
    return sides;
  }

  void Compare(const InputSide& input, const std::vector<TableSide>& sides,
               const DiffRules::Scope& scope) {
    Digests all_input;
    Digests all_table;
    std::set<std::string> others;
    for (const TableSide& side : sides) {
      others.insert(side.other_partitions.begin(), side.other_partitions.end());
      if (side.replica != &side.shard->replicas[side.shard->destinations[0]]) continue;
      all_input.Add(input.shard(side.shard->number));
      all_table.Add(side.digests);
    }
    if (!others.empty()) {
      reporter_.Note(fmt::format("not compared: {} that only the table has",
                                 FormatCount(others.size(), "partition")));
    }
    bool totals_equal = true;
    for (const std::string& id :
         scope.by_partition ? input.partitions() : std::set<std::string>{""}) {
      const auto compare = [&](const Digests& ours, const Digests& theirs, const TableSide* side) {
        const Digests::Sums a = ours.Of(id, scope);
        const Digests::Sums b = theirs.Of(id, scope);
        return Comparison{side == nullptr ? 0 : side->shard->number,
                          side == nullptr ? "" : side->replica->endpoint,
                          id,
                          a[0],
                          b[0],
                          a == b};
      };
      const Comparison total = compare(all_input, all_table, nullptr);
      totals_equal &= total.equal;
      if (!scope.by_shard) diff_.comparisons.push_back(total);
      for (size_t i = 0; i < sides.size() && scope.by_shard; ++i) {
        diff_.comparisons.push_back(
            compare(input.shard(sides[i].shard->number), sides[i].digests, &sides[i]));
      }
    }
    const auto different = std::ranges::count(diff_.comparisons, false, &Comparison::equal);
    if (different == 0) return;
    throw Error(ErrorKind::kMismatch,
                fmt::format("{} differs from the input in {} of {}", diff_.summary.table,
                            FormatCount(different), FormatCount(diff_.comparisons.size(), "place")),
                totals_equal ? "the cluster has all the rows, but not each on every server that an "
                               "INSERT would now send it to"
                             : "a partition is equal only if the input has all of its rows");
  }

  Job job_;
  job::Reporter reporter_;
  Diff& diff_;
  Plan plan_;
};

}  // namespace

Diff DiffInput(Job job, job::Observer& observer) {
  const SteadyClock::time_point start = SteadyClock::now();
  Diff diff;
  job.method = Method::kParts;
  try {
    Differ(std::move(job), observer, diff).Run();
  } catch (...) {
    diff.summary.error = CurrentError();
  }
  diff.summary.elapsed = Since(start);
  return diff;
}

}  // namespace partload::run
