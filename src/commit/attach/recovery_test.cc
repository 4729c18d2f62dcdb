#include "commit/attach/recovery.h"

#include <gtest/gtest.h>

#include <compare>
#include <set>
#include <vector>

namespace partload::commit {
namespace {

std::vector<PartFacts> EveryCombination() {
  std::vector<PartFacts> all;
  for (const journal::PartState state :
       {journal::PartState::kStaged, journal::PartState::kIntent, journal::PartState::kAttached}) {
    for (unsigned bits = 0; bits < 1U << 11; ++bits) {
      const auto bit = [bits](int i) { return (bits >> i & 1) != 0; };
      all.push_back({state, bit(0), bit(1), bit(2), bit(3), bit(4), bit(5), bit(6), bit(7), bit(8),
                     bit(9), bit(10)});
    }
  }
  return all;
}

TEST(RecoveryTest, EveryStepHasItsGroundsInEveryCombination) {
  std::set<Step> taken;
  for (const PartFacts& f : EveryCombination()) {
    const bool renamed = f.named || f.attaching || f.set_aside;
    const bool gone = !f.staged && !renamed;
    const bool recorded = f.state == journal::PartState::kAttached;
    const int directories = int{f.staged} + int{f.named} + int{f.attaching} + int{f.set_aside};
    const Step step = NextStep(f);
    taken.insert(step);
    bool grounds = false;
    switch (step) {
      case Step::kDone:
        grounds = gone && (recorded ||
                           (!f.running && !f.checking && f.state == journal::PartState::kIntent &&
                            (f.replicated ? f.held : f.kept)));
        break;
      case Step::kAttach:
        grounds = f.staged && !renamed && !f.running && !f.checking &&
                  (!f.replicated || (!recorded && (!f.doubted || f.deduplicates)));
        break;
      case Step::kFence:
        grounds = renamed && directories == 1 && (f.named || !f.running);
        break;
      case Step::kWait:
        grounds = (f.running || f.checking) && !f.named;
        break;
      case Step::kRestore:
        grounds = gone && f.replicated && f.kept && f.deduplicates && !f.running && !f.checking &&
                  !recorded;
        break;
      case Step::kDiscard:
        grounds = f.replicated && recorded && f.held && directories == 1;
        break;
      case Step::kRetract:
        grounds = f.replicated && recorded && !f.held && f.deduplicates && directories == 1;
        break;
      case Step::kSearch:
        grounds = f.replicated && !recorded && !renamed && !f.running;
        break;
      case Step::kAsk:
        grounds = directories > 1 ||
                  (gone && (f.state == journal::PartState::kStaged || !f.kept)) ||
                  (f.replicated && recorded && !f.held);
        break;
    }
    ASSERT_TRUE(grounds) << "step " << static_cast<int>(step) << " for "
                         << testing::PrintToString(f);
  }
  EXPECT_EQ(taken.size(), 9U);
}

// A model of one part, its server and a coordinator, in which anything may happen between any two
// steps.
struct World {
  enum class Place { kStaged, kNamed, kAttaching, kGone };
  enum class Query { kNone, kLoading, kCommitting };  // After its first rename, and its second.
  enum class Coordinator { kLooking, kIntended, kNamed, kAwaiting, kDone, kAsking };

  Place place = Place::kStaged;
  bool kept = false;
  int name = 0;  // Which attempt's number the directory bears.
  int copies_in_table = 0;
  // A Replicated server gave up on Keeper in a commit. It lists the part until it has checked it.
  bool phantom = false;
  bool recorded_without_rows = false;  // Keeper has that part, until the server gives it up.
  unsigned on_the_wire = 0;            // A bit for each attempt whose request has not arrived.
  Query query = Query::kNone;
  int query_attempt = 0;

  journal::PartState state = journal::PartState::kStaged;
  bool doubted = false;
  int attempt = 0;
  Coordinator coordinator = Coordinator::kLooking;

  auto operator<=>(const World&) const = default;
};

struct Model {
  bool replicated = false;
  bool deduplicates = false;
  Step (*decide)(const PartFacts&) = NextStep;

  static constexpr int kAttempts = 4;
  using Place = World::Place;
  using Query = World::Query;
  using Coordinator = World::Coordinator;

  World Look(World w) const {
    const bool running = w.query != Query::kNone;
    switch (decide({w.state, w.doubted, w.place == Place::kStaged, w.place == Place::kNamed,
                    w.place == Place::kAttaching, false, w.kept, running, replicated, deduplicates,
                    w.phantom, deduplicates && w.copies_in_table > 0})) {
      case Step::kDone:
        w.coordinator = Coordinator::kDone;
        break;
      case Step::kAttach:
        if (w.attempt == kAttempts) break;
        ++w.attempt;
        w.state = journal::PartState::kIntent;
        w.coordinator = Coordinator::kIntended;
        break;
      case Step::kRestore:
        w.doubted = true;
        [[fallthrough]];
      case Step::kFence:
        w.place = Place::kStaged;
        break;
      case Step::kRetract:
        w.state = journal::PartState::kIntent;
        w.doubted = true;
        break;
      case Step::kDiscard:
        w.place = Place::kGone;
        break;
      case Step::kSearch:
      case Step::kAsk:
        w.coordinator = Coordinator::kAsking;
        break;
      case Step::kWait:
        break;
    }
    return w;
  }

  void AddCoordinatorMoves(const World& now, std::vector<World>& next) const {
    if (now.coordinator == Coordinator::kDone || now.coordinator == Coordinator::kAsking) return;
    World w = now;
    w.coordinator = Coordinator::kLooking;  // It is killed, or gives up waiting.
    next.push_back(w);
    if (now.coordinator == Coordinator::kLooking) {
      w = Look(w);
    } else if (now.coordinator == Coordinator::kIntended && w.place == Place::kStaged) {
      w.kept = true;
      w.place = Place::kNamed;
      w.name = w.attempt;
      w.coordinator = Coordinator::kNamed;
    } else if (now.coordinator == Coordinator::kNamed) {
      w.on_the_wire |= 1U << w.attempt;
      w.coordinator = Coordinator::kAwaiting;
    }
    next.push_back(w);
  }

  void AddServerMoves(const World& now, std::vector<World>& next) const {
    for (int attempt = 1; attempt <= kAttempts; ++attempt) {
      if ((now.on_the_wire >> attempt & 1) == 0) continue;
      World w = now;
      w.on_the_wire &= ~(1U << attempt);
      if (w.query == Query::kNone && w.place == Place::kNamed && w.name == attempt) {
        w.place = Place::kAttaching;
        w.query = Query::kLoading;
        w.query_attempt = attempt;
      }
      next.push_back(w);
    }
    if (now.phantom || now.recorded_without_rows) {
      World w = now;
      (now.phantom ? w.phantom : w.recorded_without_rows) = false;
      next.push_back(w);
    }
    if (now.query == Query::kNone) return;

    World ended = now;
    ended.query = Query::kNone;
    next.push_back(ended);  // The server is killed.
    const auto succeed = [&](World w) {
      next.push_back(w);  // The reply is lost.
      if (w.coordinator != Coordinator::kAwaiting || w.attempt != w.query_attempt) return;
      w.state = journal::PartState::kAttached;
      w.coordinator = Coordinator::kLooking;
      next.push_back(w);
    };
    if (now.query == Query::kLoading && now.place == Place::kAttaching) {
      World w = ended;
      w.place = Place::kNamed;
      next.push_back(w);  // It fails, and gives the directory back.
      if (deduplicates && (now.copies_in_table > 0 || now.recorded_without_rows)) {
        succeed(w);
        return succeed(ended);  // Some versions leave a duplicate as attaching_N.
      }
      w = now;
      w.place = Place::kGone;
      w.query = Query::kCommitting;
      w.copies_in_table += replicated ? 0 : 1;
      next.push_back(w);
    } else if (now.query == Query::kCommitting) {
      for (const bool recorded : {false, true}) {
        World w = ended;
        w.place = Place::kNamed;
        w.phantom = true;
        w.recorded_without_rows = recorded;
        if (deduplicates) next.push_back(w);
      }
      ended.copies_in_table += replicated ? 1 : 0;
      succeed(ended);
    }
  }

  std::set<World> Explore() const {
    std::set<World> seen = {World{}};
    for (std::vector<World> open = {World{}}; !open.empty();) {
      const World world = open.back();
      open.pop_back();
      std::vector<World> next;
      AddCoordinatorMoves(world, next);
      AddServerMoves(world, next);
      for (const World& each : next) {
        if (seen.insert(each).second) open.push_back(each);
      }
    }
    return seen;
  }
};

struct Findings {
  int done = 0;
  int asking = 0;
  int wrong = 0;  // A row is doubled, or is missing though the coordinator is done.
};

Findings Examine(const Model& model) {
  Findings findings;
  for (const World& world : model.Explore()) {
    const bool done = world.coordinator == World::Coordinator::kDone;
    findings.done += done ? 1 : 0;
    findings.asking += world.coordinator == World::Coordinator::kAsking ? 1 : 0;
    findings.wrong +=
        world.copies_in_table + (world.phantom ? 1 : 0) > 1 || (done && world.copies_in_table == 0)
            ? 1
            : 0;
  }
  return findings;
}

TEST(RecoveryTest, NoInterleavingLosesOrDoublesAPart) {
  for (const Model& model : {Model{false, false}, Model{true, true}, Model{true, false}}) {
    SCOPED_TRACE(testing::Message() << model.replicated << model.deduplicates);
    const Findings findings = Examine(model);
    EXPECT_EQ(findings.wrong, 0);
    EXPECT_GT(findings.done, 0);
    // Only a Replicated table that doesn't deduplicate can need the operator.
    EXPECT_EQ(findings.asking > 0, model.replicated && !model.deduplicates);
  }
}

TEST(RecoveryTest, TheModelCatchesWrongRules) {
  const auto gone_means_attached = [](const PartFacts& facts) {
    return NextStep(facts) == Step::kSearch ? Step::kDone : NextStep(facts);
  };
  const auto always_attach_again = [](const PartFacts& facts) {
    PartFacts hopeful = facts;
    hopeful.deduplicates = true;
    return NextStep(hopeful);
  };
  const auto no_wait_for_checks = [](const PartFacts& facts) {
    PartFacts hasty = facts;
    hasty.checking = false;
    return NextStep(hasty);
  };
  const auto dropped_repeat_means_attached = [](const PartFacts& facts) {
    return NextStep(facts) == Step::kRetract ? Step::kDiscard : NextStep(facts);
  };
  EXPECT_GT(Examine({true, true, no_wait_for_checks}).wrong, 0);
  EXPECT_GT(Examine({true, true, dropped_repeat_means_attached}).wrong, 0);
  EXPECT_GT(Examine({true, false, gone_means_attached}).wrong, 0);
  EXPECT_GT(Examine({true, false, always_attach_again}).wrong, 0);
}

}  // namespace
}  // namespace partload::commit
