#include "commit/insert/insert.h"

#include <gtest/gtest.h>
#include <zstd.h>

#include "base/error.h"
#include "commit/insert/block_file.h"

namespace partload::commit {
namespace {

Plan PlanFor(const std::string& engine, const std::string& settings, const std::string& version) {
  Plan plan;
  plan.recipe.layout.version = version;
  plan.recipe.layout.local = {
      .engine = engine,
      .create_query = "CREATE TABLE t (a UInt8) ENGINE = X ORDER BY a " + settings};
  const Replica replica{.merge_tree_settings = {{"replicated_deduplication_window", "1000"},
                                                {"replicated_deduplication_window_seconds", "3600"},
                                                {"non_replicated_deduplication_window", "0"}}};
  plan.placement.shards = {{.replicas = {replica, replica}, .destinations = {0, 1}}};
  return plan;
}

TEST(Deduplicates, NeedsAWindowAndTokens) {
  const std::string window = "SETTINGS non_replicated_deduplication_window = 10";
  EXPECT_EQ(WindowOf(PlanFor("MergeTree", "", "25.3")).parts, 0);
  EXPECT_TRUE(WindowOf(PlanFor("MergeTree", window, "25.3")).parts > 0);
  EXPECT_EQ(MostPartitionsInFile(PlanFor("MergeTree", window, "25.3")), 5);
  EXPECT_EQ(WindowOf(PlanFor("MergeTree", window, "22.1")).parts, 0);
  EXPECT_EQ(WindowOf(PlanFor("Distributed", window, "25.3")).parts, 0);
  EXPECT_EQ(WindowOf(PlanFor("ReplicatedMergeTree", "", "25.3")).seconds, 3600);
  EXPECT_EQ(WindowOf(PlanFor("ReplicatedMergeTree", "SETTINGS replicated_deduplication_window = 0",
                             "25.3"))
                .parts,
            0);
}

TEST(Spool, KeepsOneFileForAllDestinations) {
  const TempDir folder;
  Plan plan = PlanFor("MergeTree", "", "25.3");
  plan.placement.spool_dir = folder.path() + "/spool";
  BlockFile file(folder.path() + "/built", Encoding::kZstd, "`a`, `b\n`");
  file.Append("first ");
  file.Append("second");
  const BuiltPart built{.path = folder.path() + "/built", .rows = 2, .bytes = file.Finish()};

  const std::vector<StagedPart> staged = Spool(plan, built, "name");
  ASSERT_EQ(staged.size(), 2);
  EXPECT_FALSE(staged[0].extra);
  EXPECT_TRUE(staged[1].extra);
  EXPECT_FALSE(PathExists(built.path));
  const BlockFileContents contents = ReadBlockFile(SpoolPath(plan, "name"));
  EXPECT_EQ(contents.columns, "`a`, `b\n`");
  std::string plain(100, '\0');
  plain.resize(
      ZSTD_decompress(plain.data(), plain.size(), contents.body.data(), contents.body.size()));
  EXPECT_EQ(plain, "first second");
}

TEST(BlockFile, NoticesAnyChangedOrMissingByte) {
  const TempDir folder;
  const std::string path = folder.path() + "/file";
  BlockFile file(path, Encoding::kGzip, "`a`");
  file.Append("rows");
  file.Finish();
  const std::string whole = ReadFile(path);
  EXPECT_EQ(ReadBlockFile(path).content_encoding, "gzip");
  for (size_t at = 0; at < whole.size(); ++at) {
    std::string changed = whole;
    changed[at] ^= 1;
    WriteFile(path, changed);
    EXPECT_THROW(ReadBlockFile(path), Error) << at;
    WriteFile(path, whole.substr(0, at));
    EXPECT_THROW(ReadBlockFile(path), Error) << at;
  }
}

}  // namespace
}  // namespace partload::commit
