#include <gmock/gmock.h>

#include <utility>

#include "commit/attach/names.h"
#include "commit/attach/server_parts.h"
#include "commit/attach/sweep.h"
#include "commit/dedup.h"
#include "model/staging_table.h"

namespace partload::commit {
namespace {

using testing::ElementsAre;

Table TableWith(const std::string& engine, const std::string& rest) {
  return {.engine = engine,
          .create_query = "CREATE TABLE d.t (`a` Int8) ENGINE = " + engine + rest};
}

journal::PartRecord Record(const std::string& partition, uint64_t rows, int64_t last_block = -1) {
  return {.part = {.partition_id = partition, .rows = rows}, .last_block = last_block};
}

TEST(NamesTest, APartIsFoundUnderEveryNumberAndPrefix) {
  const StagedPart part{.name = "partload-ab-1-1-1", .partition_id = "2024-1"};
  const StagedPart other{.name = "partload-ab-1-1-2", .partition_id = "2024-1"};
  uint64_t n = 0;
  for (int i = 0; i < 2000; ++i) {
    const uint64_t previous = std::exchange(n, FreshNumber(part, n));
    ASSERT_TRUE(n != previous && n > 1'000'000'000'000 && n < 9'000'000'000'000'000'000U) << n;
  }
  const std::string name = AttachName(part, n);
  EXPECT_EQ(Listing({name, "2024-1_1_1_0"}).Find(part), (PartPlaces{.named = name}));
  EXPECT_EQ(Listing({"attaching_" + name}).Find(part).attaching, "attaching_" + name);
  EXPECT_EQ(Listing({"broken_" + name + "_try1"}).Find(part).set_aside, "broken_" + name + "_try1");
  EXPECT_EQ(Listing({name, part.name, KeptName(part)}).Find(other), PartPlaces{});
}

TEST(NamesTest, NumbersStayTheSameBetweenReleases) {
  EXPECT_EQ(FreshNumber({.name = "partload-ab-1-1-1"}, 0) / 1000, 4929897693228695U);
}

TEST(SweepTest, TakesOnlyTheJobsOwnDirectories) {
  const StagedPart part{.name = "partload-ab-1-1-1", .partition_id = "all"};
  const std::string named = AttachName(part, FreshNumber(part, 0));
  auto jobs =
      FindLeftovers({"all_1_1_0", "partload-notes", named, KeptName(part), "partload-abc-1-1-1"});
  EXPECT_EQ(jobs.size(), 2U);
  EXPECT_THAT(jobs["ab"].names, ElementsAre(named, KeptName(part)));
  EXPECT_TRUE(jobs["ab"].committing);
  EXPECT_FALSE(jobs["abc"].committing);
}

TEST(CensusTest, EachAttachedPartNeedsANewPartOfItsSize) {
  const ServerParts listed({{"1", 3, 3, 10}, {"1", 4, 4, 10}, {"2", 1, 9, 70}});
  const auto missing = [&](const std::vector<journal::PartRecord>& parts) {
    return listed.FirstMissing(parts).has_value();
  };
  EXPECT_FALSE(missing({Record("1", 10, 2), Record("1", 10, 2)}));
  EXPECT_TRUE(missing({Record("1", 10, 3), Record("1", 10, 3)}));
  EXPECT_TRUE(missing({Record("1", 11, 2)}));
  EXPECT_FALSE(missing({Record("2", 5, 8)}));
  EXPECT_TRUE(missing({Record("2", 5, 9)}));
  EXPECT_TRUE(missing({Record("3", 1)}));
}

TEST(CensusTest, LeavesRoomForOtherPeoplesInserts) {
  const Replica replica{.merge_tree_settings = {{"parts_to_delay_insert", "1000"},
                                                {"parts_to_throw_insert", "3000"}}};
  EXPECT_EQ(PartLimit::Of(TableWith("MergeTree", " ORDER BY a"), replica).parts, 750U);
  const PartLimit limit = PartLimit::Of(
      TableWith("MergeTree", " ORDER BY a SETTINGS parts_to_throw_insert = 4"), replica);
  const ServerParts listed(
      {{"1", 1, 1, 1, true, "", 900}, {"1", 2, 2, 1, true}, {"1", 3, 3, 1, false}});
  const std::vector<journal::PartRecord> parts = {Record("1", 1), Record("2", 1), Record("1", 1)};
  EXPECT_EQ(listed.Room(parts, limit), 2U);
  EXPECT_EQ(listed.Room(parts, {.parts = 3, .large_part_bytes = 100}), 3U);
}

TEST(DedupTest, BothWindowsMustCoverTheFirstAttempt) {
  const Table table = TableWith("ReplicatedMergeTree", "('/t', 'r') ORDER BY a");
  const Replica replica{
      .merge_tree_settings = {{"replicated_deduplication_window", "1000"},
                              {"replicated_deduplication_window_seconds", "3600"}}};
  const journal::PartRecord record{.sent = 5000, .dedup_clock = 100};
  EXPECT_TRUE(WindowCovers(table, replica, record, 599, 6799));
  EXPECT_FALSE(WindowCovers(table, replica, record, 600, 5000));
  EXPECT_FALSE(WindowCovers(table, replica, record, 100, 6800));
  EXPECT_FALSE(WindowCovers(table, replica, record, 100, 4999));
  EXPECT_FALSE(WindowCovers(table, replica, journal::PartRecord{}, 0, 0));
  EXPECT_FALSE(WindowCovers(TableWith("MergeTree", " ORDER BY a"), replica, record, 100, 5000));
}

TEST(ReplaceTest, TheStagingTableHasNoKeeperPathAndNoMerges) {
  const Table table =
      TableWith("ReplicatedReplacingMergeTree",
                "('/t', 'r', a) ORDER BY a SETTINGS storage_policy = 'hot' COMMENT 'x'");
  EXPECT_EQ(
      StagingTableQuery({.local = table, .storage_policy = "default"}, "d", "s"),
      "CREATE TABLE IF NOT EXISTS `d`.`s` (`a` Int8) ENGINE = MergeTree ORDER BY a SETTINGS "
      "max_bytes_to_merge_at_max_space_in_pool = 0, max_bytes_to_merge_at_min_space_in_pool = 0, "
      "storage_policy = 'hot'");
}

}  // namespace
}  // namespace partload::commit
