// Batches that outgrow their memory, through each router and each writer.
#include "write/builder_fixture.h"

namespace partload::write {
namespace {

class SpillTest : public BuilderTest {
 protected:
  SpillTest() { share_ = {.memory_bytes = route::SmallestShareBytes(), .spill_limit = kGiB}; }

  // 150 MB in blocks of 6,000 rows, of which 60 MB fit the memory. `v` counts the rows.
  static std::vector<std::string> Blocks(const std::string& key) {
    constexpr int kBlocks = 25;
    std::vector<std::string> selects;
    selects.reserve(kBlocks);
    for (int block = 0; block < kBlocks; ++block) {
      selects.push_back(
          fmt::format("SELECT {} AS k, number AS v, repeat('x', 1000) AS s FROM numbers({}, 6000)",
                      key, block * 6000));
    }
    return selects;
  }

  // How many parts are not in order by key and then by input.
  std::string Disorder() {
    return Query(
        "SELECT sum(rows != arraySort(rows)) FROM (SELECT arrayMap(r -> (r.2, r.3), "
        "arraySort(groupArray((_part_offset, k, v)))) AS rows FROM merge('test', '^s') "
        "GROUP BY _table, _part)");
  }
  std::string Rows() { return Query("SELECT count(), uniqExact(v) FROM merge('test', '^s')"); }
};

TEST_F(SpillTest, MergesRunsIntoOnePartForEachBucket) {
  Create("(k Int64, v UInt64, s String) ENGINE = MergeTree PARTITION BY v % 2 ORDER BY k",
         "intDiv(v, 2)", {1, 1});
  EXPECT_EQ(Load(Blocks("toInt64(cityHash64(number) % 1000) - 500")).staged, 150'000);
  EXPECT_EQ(spilled_rows_, 150'000);
  EXPECT_EQ(parts_.size(), 4);
  EXPECT_EQ(Rows(), "150000\t150000");
  EXPECT_EQ(Disorder(), "0");
}

TEST_F(SpillTest, MergesRunsThatDoNotOverlapOrAreAllEqual) {
  Create("(k LowCardinality(String), v UInt64, s String) ENGINE = MergeTree ORDER BY k");
  // The keys fall, differ only in trailing zeros, and each is equal across many extents.
  Load(Blocks("concat('a', repeat('\\0', 5 - intDiv(number, 26000)))"));
  EXPECT_EQ(parts_.size(), 1);
  EXPECT_EQ(Rows(), "150000\t150000");
  EXPECT_EQ(Disorder(), "0");
}

TEST_F(SpillTest, KeepsTheLastRowWhereTheEngineRoutesAndWrites) {
  Create(
      "(k UInt64, v UInt64, s String, d Dynamic DEFAULT v, at DateTime DEFAULT now()) "
      "ENGINE = ReplacingMergeTree PARTITION BY (intDiv(k, 5), at > 0) ORDER BY k");
  Load(Blocks("toUInt64(number % 100)"));
  EXPECT_EQ(spilled_rows_, 150'000);
  EXPECT_EQ(Query("SELECT count(), min(v), min(d.UInt64) FROM test.s1 FINAL"),
            "100\t149900\t149900");
}

TEST_F(SpillTest, GivesTheEngineEachBucketWholeIfItFits) {
  Create(
      "(k String, v UInt64, s String, INDEX i v TYPE minmax) ENGINE = MergeTree "
      "PARTITION BY v % 12 ORDER BY k");
  Load(Blocks("toString(number % 77)"));
  EXPECT_EQ(parts_.size(), 12);
  EXPECT_EQ(Rows(), "150000\t150000");
  EXPECT_EQ(Disorder(), "0");
}

TEST_F(SpillTest, WritesPartsEarlyWhenTheSpillIsFull) {
  Create("(k UInt64, v UInt64, s String) ENGINE = MergeTree ORDER BY k");
  share_.spill_limit = 100 * kMiB;
  Load(Blocks("cityHash64(number)"));
  EXPECT_EQ(parts_.size(), 2);
  EXPECT_LT(spilled_rows_ * 1000, 100 * kMiB);
  EXPECT_EQ(Rows(), "150000\t150000");
}

}  // namespace
}  // namespace partload::write
