#include "commit/move/recovery.h"

#include <gtest/gtest.h>

#include <array>
#include <compare>
#include <set>
#include <vector>

namespace partload::commit {
namespace {

constexpr std::array kMoveFactFields = {
    &MoveFacts::replicated, &MoveFacts::recorded,     &MoveFacts::tried,
    &MoveFacts::accepted,   &MoveFacts::has_table,    &MoveFacts::staged,
    &MoveFacts::busy,       &MoveFacts::held,         &MoveFacts::hidden,
    &MoveFacts::restarted,  &MoveFacts::deduplicates, &MoveFacts::lost_parts};

TEST(MoveRecovery, EveryCombinationHasAStepThatItsFactsJustify) {
  std::set<MoveStep> taken;
  for (unsigned bits = 0; bits < 1U << kMoveFactFields.size(); ++bits) {
    SCOPED_TRACE(bits);
    MoveFacts f;
    for (size_t i = 0; i < kMoveFactFields.size(); ++i)
      f.*kMoveFactFields[i] = (bits >> i & 1) != 0;
    const MoveStep step = NextMoveStep(f);
    taken.insert(step);
    const bool open = f.tried && !f.recorded;
    EXPECT_EQ(step == MoveStep::kWait, open && f.busy);
    if (step == MoveStep::kSend) {
      EXPECT_TRUE(f.staged && !f.recorded);
      const bool harmless = f.replicated ? f.deduplicates : !f.restarted;
      EXPECT_TRUE(!f.tried || (!f.held && (harmless || !f.hidden)));
    } else if (step == MoveStep::kDone || step == MoveStep::kDrop) {
      EXPECT_EQ(step == MoveStep::kDrop, f.staged);
      const bool taken_out = !f.staged && f.has_table;
      const bool in_keeper = f.replicated && f.accepted && !f.lost_parts;
      EXPECT_TRUE(f.recorded || (f.tried && (f.held || taken_out || in_keeper)));
    }
  }
  EXPECT_EQ(taken.size(), 5);
}

// One part, its server, Keeper and a loader that may die between any two steps.
struct MoveWorld {
  bool replicated = false;
  int copies = 0;  // In the table.
  bool merged = false;
  bool others_merged = false;
  bool staged = true;
  bool restarted = false;
  bool in_keeper = false;
  bool queued = false;      // Keeper has it, and the replica has yet to take it.
  bool remembered = false;  // Keeper still has its id.
  bool window_covers = true;
  int on_the_way = 0;  // Requests.
  int sent = 0;
  bool recorded = false;
  bool accepted = false;

  auto operator<=>(const MoveWorld&) const = default;

  MoveFacts Facts() const {
    return {.replicated = replicated,
            .recorded = recorded,
            .tried = sent > 0,
            .accepted = accepted,
            .has_table = true,
            .staged = staged,
            .busy = queued,
            .held = copies > 0 && !merged,
            .hidden = merged || others_merged,
            .restarted = restarted,
            .deduplicates = replicated && window_covers};
  }
};

// The ways in which the server can deal with one request.
void AddArrivals(MoveWorld world, bool with_reply, std::vector<MoveWorld>& next) {
  if (!world.staged || (world.replicated && world.remembered)) {
    world.accepted |= with_reply;
    next.push_back(world);
    return;
  }
  MoveWorld half = world;
  ++world.copies;
  world.accepted |= with_reply;
  if (world.replicated) {
    world.in_keeper = world.remembered = true;
    half.in_keeper = half.remembered = half.queued = true;
  } else {
    world.staged = false;
    ++half.copies;
    half.restarted = true;
    half.on_the_way = 0;
  }
  next.push_back(world);
  next.push_back(half);
}

std::vector<MoveWorld> WorldsAfter(const MoveWorld& world) {
  constexpr int kMostSent = 3;
  std::vector<MoveWorld> next;
  const auto add = [&](const auto& change) { change(next.emplace_back(world)); };
  add([](MoveWorld& w) { w.accepted = false; });
  add([](MoveWorld& w) { w.merged = w.copies > 0; });
  add([](MoveWorld& w) { w.others_merged = true; });
  add([](MoveWorld& w) {
    w.restarted = true;
    w.on_the_way = 0;
  });
  // No request is on its way for as long as half a window.
  if (world.on_the_way == 0) add([](MoveWorld& w) { w.window_covers = false; });
  if (world.on_the_way == 0 && !world.window_covers)
    add([](MoveWorld& w) { w.remembered = false; });
  if (world.queued) {
    add([](MoveWorld& w) {
      w.queued = false;
      w.copies += w.staged ? 1 : 0;
    });
  }
  MoveWorld fewer = world;
  if (fewer.on_the_way-- > 0) {
    next.push_back(fewer);
    AddArrivals(fewer, false, next);
  }

  MoveWorld acted = world;
  if (!world.replicated) acted.on_the_way = 0;  // The staging table is renamed.
  const MoveStep step = NextMoveStep(acted.Facts());
  if (step == MoveStep::kDone || step == MoveStep::kDrop) {
    acted.recorded = true;
    next.push_back(acted);
    acted.staged = false;
    next.push_back(acted);
  } else if (step == MoveStep::kSend && acted.sent++ < kMostSent) {
    if (!acted.Facts().deduplicates) {
      acted.restarted = acted.others_merged = false;
      acted.window_covers = true;
    }
    AddArrivals(acted, true, next);
    ++acted.on_the_way;
    next.push_back(acted);
  }
  return next;
}

TEST(MoveRecovery, NoInterleavingLosesOrDoublesThePart) {
  std::vector<MoveWorld> open = {{.replicated = false}, {.replicated = true}};
  std::set<MoveWorld> seen(open.begin(), open.end());
  int finished = 0;
  while (!open.empty()) {
    const MoveWorld world = open.back();
    open.pop_back();
    ASSERT_LE(world.copies, 1);
    ASSERT_TRUE(world.copies == 1 || (world.staged && !world.recorded));
    finished += world.recorded ? 1 : 0;
    // The operator is asked only in the cases that the manual lists.
    if (NextMoveStep(world.Facts()) == MoveStep::kAsk) {
      ASSERT_TRUE(world.Facts().hidden);
      ASSERT_TRUE(world.replicated ? !world.window_covers : world.restarted);
    }
    for (const MoveWorld& next : WorldsAfter(world)) {
      if (seen.insert(next).second) open.push_back(next);
    }
  }
  EXPECT_GT(finished, 0);
}

}  // namespace
}  // namespace partload::commit
