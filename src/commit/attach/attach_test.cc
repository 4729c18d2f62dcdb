// Runs the real Attach() against a played server, journal and clock, under seeded faults.
#include "commit/attach/attach.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>

#include "base/error.h"
#include "cluster/codes.h"

namespace partload::commit {
namespace {

using journal::PartRecord;

// The coordinator's process ends here. No handler of Error sees it.
struct Killed {};

enum class Engine { kPlain, kReplicated, kReplicatedWithoutDeduplication };

// The server follows what ClickHouse was seen to do. It takes its steps whenever the coordinator
// calls anything, so they fall between any two of the coordinator's.
class Simulation : public Server, public journal::PartLog, public Clock {
 public:
  Simulation(Engine engine, uint64_t seed) : engine_(engine), random_(seed) {
    table_.engine = engine == Engine::kPlain ? "MergeTree" : "ReplicatedMergeTree";
    table_.create_query = "CREATE TABLE t (a UInt8) ENGINE = MergeTree ORDER BY a";
    replica_.version = deduplicates() ? "26.7" : "23.3";
    replica_.merge_tree_settings = {{"replicated_deduplication_window", "10000"},
                                    {"replicated_deduplication_window_seconds", "604800"}};
    for (int64_t seq = 1, count = 1 + Pick(3); seq <= count; ++seq) {
      const StagedPart part{.name = StagedName{"job", 1, 1, uint64_t(seq)}.ToString(),
                            .partition_id = std::to_string(Pick(2)),
                            .rows = uint64_t(1 + Pick(2)),
                            .uuid = deduplicates() ? std::to_string(seq) : ""};
      records_.push_back({seq, part});
      folder_[part.name] = seq;
    }
  }

  // Runs the commit again and again, as a user would. False if it ends by asking the operator.
  bool Run() {
    constexpr int kMostRuns = 200;
    const Target target{replica_, table_,         *this,        *this,
                        *this,    {.retries = 2}, [](auto&) {}, [](size_t) {}};
    for (int run = 0; run < kMostRuns; ++run) {
      try {
        std::vector<PartRecord> parts = records_;
        Attach(target, parts, {.pace = false, .fresh = run == 0});
        return true;
      } catch (const Killed&) {
        continue;
      } catch (const Error& error) {
        if (error.kind() == ErrorKind::kMismatch) return false;
      }
    }
    ADD_FAILURE() << "the commit never ends";
    return false;
  }

  // Lets every late request arrive, and every check happen.
  void Drain() {
    faults_left_ = 0;
    while (!on_the_wire_.empty() || statement_ || !phantoms_.empty()) Tick();
  }

  // The parts in the table, by their place in the commit.
  std::vector<int64_t> Contents() const {
    std::vector<int64_t> all;
    all.reserve(table_parts_.size());
    for (const auto& [block, seq] : table_parts_) all.push_back(seq);
    return all;
  }
  size_t parts() const { return records_.size(); }
  bool ever_doubled() const { return ever_doubled_; }
  const std::string& mismatch() const { return mismatch_; }

  std::vector<std::string> List() override {
    return Call([&] {
      std::vector<std::string> names;
      names.reserve(folder_.size());
      for (const auto& [name, seq] : folder_) names.push_back(name);
      return names;
    });
  }
  std::vector<bool> Rename(const std::vector<Move>& moves) override {
    std::vector<bool> moved;
    moved.reserve(moves.size());
    for (const Move& move : moves)
      moved.push_back(Call([&] { return MoveDirectory(move.from, move.to); }));
    return moved;
  }
  void Link(const std::vector<Move>& moves) override {
    for (const Move& move : moves) {
      Call([&] {
        return folder_.contains(move.from) && folder_.emplace(move.to, folder_[move.from]).second;
      });
    }
  }
  void MakeEmpty(const std::vector<std::string>& names) override {
    for (const std::string& name : names) Call([&] { return folder_.emplace(name, 0).second; });
  }
  void Remove(const std::vector<std::string>& names) override {
    for (const std::string& name : names) Call([&] { return folder_.erase(name); });
  }
  void Sync() override {
    Call([] { return true; });
  }

  void AttachPart(const std::string& name, const std::string& statement_id) override {
    Call([] { return true; });
    const int64_t request = ++requests_;
    on_the_wire_.push_back({request, name, statement_id});
    while (!replies_.contains(request)) {
      if (Strikes(12)) throw Killed{};
      if (Strikes(12)) throw Error(ErrorKind::kOutcomeUnknown, "no reply");
      Tick();
    }
    if (replies_[request]) throw Error(*replies_[request]);
  }
  bool IsRunning(const std::string& statement_id) override {
    return Call([&] { return statement_ && statement_->id == statement_id; });
  }
  std::vector<cluster::ServerPart> ListParts(const std::set<std::string>& /*partitions*/) override {
    return Call([&] {
      std::vector<cluster::ServerPart> listed;
      for (const auto* parts : {&table_parts_, &phantoms_}) {
        for (const auto& [block, seq] : *parts) {
          const StagedPart& part = records_[seq - 1].part;
          listed.push_back({part.partition_id, block, block, part.rows, true,
                            parts == &phantoms_ ? "/t/detached/p" : "/t/p", 1, part.uuid});
        }
      }
      return listed;
    });
  }
  cluster::ReplicaState State() override {
    return Call([&] { return cluster::ReplicaState{blocks_, !phantoms_.empty()}; });
  }
  bool OtherReplicaHas(const PartRecord& record) override {
    return Call([&] { return std::ranges::count(Contents(), record.seq) > 0 && Pick(2) == 0; });
  }

  const std::string& id() const override { return job_id_; }
  std::vector<PartRecord> Parts() const override { return records_; }
  void Save(const std::vector<PartRecord>& parts) override {
    if (Strikes(40)) throw Killed{};
    for (const PartRecord& record : parts) records_[record.seq - 1] = record;
    if (Strikes(40)) throw Killed{};
  }
  void AddMismatch(const std::string& what) override { mismatch_ = what; }

  Duration Uptime() override { return uptime_; }
  int64_t UnixSeconds() override { return 1'700'000'000 + uptime_.count() / 1000; }
  void Sleep(Duration duration) override {
    uptime_ += duration;
    Tick();
  }

 private:
  struct Request {
    int64_t number = 0;
    std::string name;
    std::string id;
    int64_t taken = 0;  // The part whose directory it has moved into the table, if any.
  };

  bool deduplicates() const { return engine_ == Engine::kReplicated; }
  int64_t Pick(int64_t count) { return static_cast<int64_t>(random_() % count); }
  bool Strikes(int64_t one_in) {
    if (faults_left_ == 0 || Pick(one_in) != 0) return false;
    --faults_left_;
    return true;
  }

  template <typename Action>
  std::invoke_result_t<Action> Call(const Action& action) {
    const auto maybe_fail = [&] {
      Tick();
      if (Strikes(80)) throw Killed{};
      if (Strikes(80)) throw Error(ErrorKind::kTemporary, "the connection was cut");
    };
    maybe_fail();
    auto result = action();
    maybe_fail();
    return result;
  }

  bool MoveDirectory(const std::string& from, const std::string& to) {
    if (!folder_.contains(from)) return false;
    EXPECT_TRUE(folder_.emplace(to, folder_[from]).second) << to;
    return folder_.erase(from) > 0;
  }

  void Reply(std::optional<Error> failure) {
    replies_[statement_->number] = std::move(failure);
    statement_.reset();
  }

  void Tick() {
    if (Pick(8) == 0) {
      phantoms_.clear();
    } else if (Pick(8) == 0 && phantoms_.empty()) {
      // Keeper's record of a part that nobody has goes too, a while after the check.
      std::erase_if(in_keeper_,
                    [&](int64_t seq) { return std::ranges::count(Contents(), seq) == 0; });
    } else if (statement_ && Pick(2) == 0) {
      AdvanceStatement();
    } else if (!statement_ && !on_the_wire_.empty() && Pick(3) == 0) {
      const auto arrived = on_the_wire_.begin() + Pick(std::ssize(on_the_wire_));
      statement_ = *arrived;
      on_the_wire_.erase(arrived);
      if (!MoveDirectory(statement_->name, "attaching_" + statement_->name)) {
        Reply(Error(ErrorKind::kOther, "no such part"));
      }
    }
  }

  void AdvanceStatement() {
    const std::string attaching = "attaching_" + statement_->name;
    if (Strikes(8)) return Reply(Error(ErrorKind::kOutcomeUnknown, "the server was killed"));
    if (const int64_t seq = statement_->taken; seq != 0) {
      if (deduplicates() && Strikes(3)) {
        if (Pick(2) == 0) in_keeper_.insert(seq);
        folder_[statement_->name] = seq;
        Show(phantoms_, seq);
        return Reply(
            Error(ErrorKind::kTemporary, "Keeper was lost", "", cluster::kUnknownStatusOfInsert));
      }
      if (engine_ != Engine::kPlain) Show(table_parts_, seq);
      in_keeper_.insert(seq);
      return Reply(std::nullopt);
    }
    if (!folder_.contains(attaching)) return Reply(Error(ErrorKind::kOther, "it has gone"));
    const int64_t seq = folder_[attaching];
    if (deduplicates() && in_keeper_.contains(seq)) {
      if (Pick(2) == 0) MoveDirectory(attaching, statement_->name);
      return Reply(std::nullopt);
    }
    folder_.erase(attaching);
    statement_->taken = seq;
    if (engine_ == Engine::kPlain) Show(table_parts_, seq);
  }

  void Show(std::map<int64_t, int64_t>& parts, int64_t seq) {
    const auto is_it = [&](const auto& entry) { return entry.second == seq; };
    ever_doubled_ |=
        std::ranges::any_of(table_parts_, is_it) || std::ranges::any_of(phantoms_, is_it);
    parts[blocks_++] = seq;
  }

  const Engine engine_;
  std::mt19937_64 random_;
  int faults_left_ = 6;
  Table table_;
  Replica replica_;
  Duration uptime_{0};

  const std::string job_id_ = "job";
  std::vector<PartRecord> records_;
  std::string mismatch_;

  std::map<std::string, int64_t> folder_;  // Each directory's part; 0 for an empty one.
  // Parts by block number. A phantom is listed without its files, until the server checks it.
  std::map<int64_t, int64_t> table_parts_;
  std::map<int64_t, int64_t> phantoms_;
  std::set<int64_t> in_keeper_;
  int64_t blocks_ = 0;
  bool ever_doubled_ = false;

  int64_t requests_ = 0;
  std::vector<Request> on_the_wire_;
  std::optional<Request> statement_;
  std::map<int64_t, std::optional<Error>> replies_;
};

class AttachTest : public testing::TestWithParam<Engine> {};

TEST_P(AttachTest, EachPartIsAttachedOnceAndInOrderUnderAnyFaults) {
  constexpr uint64_t kSchedules = 1000;
  int asked = 0;
  for (uint64_t seed = 1; seed <= kSchedules; ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Simulation simulation(GetParam(), seed);
    const bool finished = simulation.Run();
    simulation.Drain();
    ASSERT_FALSE(simulation.ever_doubled());
    ASSERT_EQ(simulation.mismatch(), "");
    const std::vector<int64_t> contents = simulation.Contents();
    ASSERT_TRUE(std::ranges::is_sorted(contents)) << testing::PrintToString(contents);
    ASSERT_TRUE(!finished || contents.size() == simulation.parts());
    asked += finished ? 0 : 1;
  }
  EXPECT_EQ(asked > 0, GetParam() == Engine::kReplicatedWithoutDeduplication) << asked;
}

INSTANTIATE_TEST_SUITE_P(Engines, AttachTest,
                         testing::Values(Engine::kPlain, Engine::kReplicated,
                                         Engine::kReplicatedWithoutDeduplication));

}  // namespace
}  // namespace partload::commit
