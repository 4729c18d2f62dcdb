#include "write/builder.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "write/builder_fixture.h"

namespace partload::write {
namespace {

using testing::HasSubstr;

TEST_F(BuilderTest, SignExtendsANarrowKeyTo32Bits) {
  Create("(k Int8) ENGINE = MergeTree ORDER BY k", "k", {2, 0, 4, 5});
  EXPECT_EQ(Load({"SELECT toInt8(arrayJoin([-1, -4, 0, 1, 2, 5, 6, 10])) AS k"}).staged, 8);
  EXPECT_EQ(Query("SELECT groupArray(k) FROM test.s1"), "[-4,0,1]");
  EXPECT_EQ(Query("SELECT groupArray(k) FROM test.s2"), "[]");
  EXPECT_EQ(Query("SELECT groupArray(k) FROM test.s3"), "[-1,2,5]");
  EXPECT_EQ(Query("SELECT groupArray(k) FROM test.s4"), "[6,10]");
}

TEST_F(BuilderTest, MakesOnePartForEachShardAndPartition) {
  Create("(k UInt64, s LowCardinality(String)) ENGINE = MergeTree PARTITION BY k % 150 ORDER BY s",
         "intDiv(k, 150)", {1, 1});
  const std::string rows = "SELECT number AS k, toString(k % 7) AS s FROM numbers(3000)";
  EXPECT_EQ(Load({rows, rows}).staged, 6000);
  EXPECT_EQ(parts_.size(), 300);
}

TEST_F(BuilderTest, RegroupsEveryShapeOfColumn) {
  Create(
      "(k Int64, d LowCardinality(String), e LowCardinality(String), n Nullable(String), "
      "a Array(Array(Nullable(Int16))), m Map(String, Tuple(FixedString(3), Array(String))), "
      "u UUID) ENGINE = MergeTree PARTITION BY k % 3 ORDER BY (d, k)",
      "intDiv(k, 3)", {1, 2});
  const std::string rows =
      "SELECT toInt64(cityHash64(number)) AS k, repeat('é', number % 300) AS d, "
      "toLowCardinality(toString(number)) AS e, nullIf(repeat('x', number % 200), '') AS n, "
      "arrayMap(i -> arrayMap(j -> nullIf(toInt16(j), 1), range(i)), range(number % 4)) AS a, "
      "mapFromArrays(arrayMap(i -> toString(i), range(number % 3)), arrayMap(i -> "
      "(toFixedString('ab', 3), arrayMap(j -> e::String, range(i))), range(number % 3))) AS m, "
      "reinterpretAsUUID(MD5(e::String)) AS u FROM numbers(5000) SETTINGS max_block_size = 700";
  EXPECT_EQ(Load({rows}).staged, 5000);
  const std::string digest = "SELECT sum(cityHash64(toString((k, d, e, n, a, m, u)))) FROM ";
  EXPECT_EQ(Query(digest + "merge('test', '^s')"), Query(digest + "(" + rows + ")"));
}

TEST_F(BuilderTest, EvaluatesADefaultOnce) {
  Create(
      "(a UInt8, r UInt32 DEFAULT rand(), m UInt64 MATERIALIZED r + 1) ENGINE = MergeTree ORDER BY "
      "a",
      "r", {1, 1});
  Load({"SELECT toUInt8(number) AS a FROM numbers(200)"});
  EXPECT_EQ(Query("SELECT groupUniqArray((r % 2, m - r)) FROM test.s1"), "[(0,1)]");
  EXPECT_EQ(Query("SELECT groupUniqArray((r % 2, m - r)) FROM test.s2"), "[(1,1)]");
}

TEST_F(BuilderTest, FillsMaskedRowsWhileTheFieldsChange) {
  Create(
      "(a Int32, e Int32 EPHEMERAL 5, b Int32 DEFAULT a + e, c Int32 DEFAULT b * 2, "
      "m Int32 MATERIALIZED e) ENGINE = MergeTree ORDER BY a");
  Load(
      {"SELECT toInt32(number) AS a, toInt32(a * 100) AS b, toUInt8(a = 0) AS __default_b, "
       "toInt32(0) AS c, toUInt8(1) AS __default_c FROM numbers(2)",
       "SELECT toInt32(2) AS a, toInt32(7) AS e"});
  EXPECT_EQ(Query("SELECT groupArray((a, b, c, m)) FROM (SELECT *, m FROM test.s1 ORDER BY a)"),
            "[(0,5,10,5),(1,100,200,5),(2,9,18,7)]");
}

TEST_F(BuilderTest, KeepsEachRowOnceWhenALateBlockSetsAMask) {
  Create(
      "(a UInt64, b UInt64 DEFAULT a + 1, day Date MATERIALIZED toDate(b), r UInt8 DEFAULT rand()) "
      "ENGINE = MergeTree PARTITION BY day > '1970-01-05' ORDER BY a",
      "toUInt16(day)", {1, 1});
  const std::string rows =
      "SELECT number AS a, toUInt64(0) AS b, toUInt8(a = {}) AS __default_b "
      "FROM numbers({}, 4) SETTINGS max_block_size = 2";
  Load({fmt::format(fmt::runtime(rows), 99, 0), fmt::format(fmt::runtime(rows), 6, 4)});
  EXPECT_EQ(Query("SELECT arraySort(groupArray(a)) FROM test.s1"), "[0,1,2,3,4,5,7]");
  EXPECT_EQ(Query("SELECT a, b, day FROM test.s2"), "6\t7\t1970-01-08");
  EXPECT_EQ(parts_.size(), 2);
}

TEST_F(BuilderTest, FillsDefaultsOfEveryShapeWithoutReorderingRows) {
  Create(
      "(a UInt64, l LowCardinality(String) DEFAULT toString(a % 3), e LowCardinality(String), "
      "h UInt64 DEFAULT a * 2, r Array(Nullable(String)) DEFAULT [l, NULL, toString(h), e], "
      "n Nullable(Int8) DEFAULT 7) ENGINE = MergeTree ORDER BY tuple()");
  std::vector<std::string> selects;
  for (const int every : {1'000'000, 3, 1'000'000, 1}) {
    selects.push_back(fmt::format(
        "SELECT number AS a, toUInt8(a % {0} = 0) AS __default_l, if(__default_l, '', 'x') AS l, "
        "toLowCardinality('e') AS e, CAST(if(__default_l, [], ['y', NULL]), "
        "'Array(Nullable(String))') AS r, __default_l AS __default_r, "
        "CAST(NULL, 'Nullable(Int8)') AS n, toUInt8(0) AS __default_n "
        "FROM numbers({1}, 3) SETTINGS max_block_size = 2",
        every, 1 + 3 * selects.size()));
  }
  Load(selects);
  EXPECT_EQ(parts_.size(), 1);
  EXPECT_EQ(Query("SELECT groupArray(a), count(n), groupArrayIf(r, l != 'x') FROM test.s1"),
            "[1,2,3,4,5,6,7,8,9,10,11,12]\t0\t[['0',NULL,'12','e'],['1',NULL,'20','e'],"
            "['2',NULL,'22','e'],['0',NULL,'24','e']]");
}

TEST_F(BuilderTest, EvaluatesOnceWhatAMaskedDefaultReads) {
  Create("(a UInt8, r UInt32 DEFAULT rand(), b UInt32 DEFAULT r) ENGINE = MergeTree ORDER BY a");
  Load({"SELECT 1 AS a, toUInt32(0) AS b, 1 AS __default_b FROM numbers(50)"});
  EXPECT_EQ(Query("SELECT countIf(b = r) FROM test.s1"), "50");
}

TEST_F(BuilderTest, KeepsTheLastRowAndCountsTheOthers) {
  Create("(k UInt64, v UInt64) ENGINE = ReplacingMergeTree ORDER BY k");
  const RowCounts counts = Load({"SELECT toUInt64(number % 2) AS k, number AS v FROM numbers(10)",
                                 "SELECT toUInt64(0) AS k, toUInt64(3) AS v"});
  EXPECT_EQ(counts.staged, 2);
  EXPECT_EQ(counts.collapsed, 9);
  EXPECT_EQ(Query("SELECT groupArray(v) FROM test.s1"), "[3,9]");
}

TEST_F(BuilderTest, DoesNotExplainAwayALostRow) {
  Create("(k UInt8) ENGINE = ReplacingMergeTree ORDER BY k");
  const auto builder = NewPartBuilder(
      {recipe_, *engine_, share_, folder_->path() + "/work", [](const std::vector<BuiltPart>&) {}});
  const std::vector<types::Field> fields = {{"k", "UInt8"}};
  builder->Append({fields, 2, connection_.Query("SELECT 1 AS k", "Native")});
  const RowCounts counts = builder->Finish();
  EXPECT_EQ(counts.staged + counts.collapsed + counts.expired, 1);
}

TEST_F(BuilderTest, RefusesARowThatBreaksAConstraint) {
  Create(
      "(a Int8, b Int8 DEFAULT a, CONSTRAINT positive CHECK b > 0) ENGINE = MergeTree ORDER BY a");
  const Error error = Refusal("SELECT toInt8(-3) AS a");
  EXPECT_EQ(error.kind(), ErrorKind::kBadInput);
  EXPECT_THAT(error.message(), HasSubstr("`positive` for table test.s1 is violated."));
  EXPECT_THAT(error.message(), HasSubstr("b = -3"));
}

TEST_F(BuilderTest, ConvertsToTheLocalTypesWithoutAlteringAValue) {
  Create("(a UInt8, b String DEFAULT toString(a)) ENGINE = MergeTree ORDER BY a", "a", {1, 1},
         "(a Int64)");
  Load({"SELECT toInt64(255) AS a"});
  EXPECT_EQ(Query("SELECT * FROM test.s2"), "255\t255");
  const Error error = Refusal("SELECT toInt64(300) AS a");
  EXPECT_EQ(error.kind(), ErrorKind::kBadInput);
  EXPECT_THAT(error.message(), HasSubstr("column a does not fit the local table's UInt8"));
}

TEST_F(BuilderTest, RefusesAKeyThatIsNoInteger) {
  Create("(d Date) ENGINE = MergeTree ORDER BY d", "d", {1, 1});
  const Error error = Refusal("SELECT today() AS d");
  EXPECT_EQ(error.kind(), ErrorKind::kCheck);
  EXPECT_THAT(error.message(), HasSubstr("has the type Date"));
}

TEST_F(BuilderTest, MergesTheSmallPartsOfSeveralRoundsWithoutExpiringRows) {
  Create(
      "(k UInt64, v UInt64, s String, d Date) ENGINE = ReplacingMergeTree "
      "PARTITION BY intDiv(k, 500) ORDER BY k TTL d + 1");
  share_ = {.memory_bytes = route::SmallestShareBytes(), .spill_limit = 0};
  std::vector<std::string> selects;
  selects.reserve(12);
  for (int block = 0; block < 12; ++block) {
    selects.push_back(
        fmt::format("SELECT number AS k, toUInt64({}) AS v, repeat('x', 3000) AS s, "
                    "toDate('2001-01-01') AS d FROM numbers(3000)",
                    block));
  }
  const RowCounts counts = Load(selects);
  EXPECT_EQ(parts_.size(), 6);
  EXPECT_EQ(counts.staged, 3000);
  EXPECT_EQ(counts.collapsed, 33000);
  EXPECT_EQ(Query("SELECT min(v) FROM test.s1"), "11");
}

TEST_F(BuilderTest, LeavesPartsUnmergedThatAreSmallOnlyOnDisk) {
  Create("(k UInt64, s String) ENGINE = MergeTree ORDER BY k");
  recipe_.build.only_engine_writes = true;
  share_ = {.memory_bytes = route::SmallestShareBytes(), .spill_limit = 0};
  const std::string select = "SELECT number AS k, repeat('x', 3000) AS s FROM numbers(3000)";
  EXPECT_EQ(Load({select, select, select}).staged, 9000);
  EXPECT_GT(parts_.size(), 1);
}

TEST_F(BuilderTest, MarksPartsForAReplicatedTable) {
  Create("(k UInt8) ENGINE = MergeTree ORDER BY k");
  Table& local = recipe_.layout.local;
  local.engine = "ReplicatedMergeTree";
  local.create_query =
      "CREATE TABLE test.s1 (k UInt8) ENGINE = ReplicatedMergeTree('/t', '{replica}') ORDER BY k";
  recipe_.layout.target = local;
  recipe_.layout.shards.metadata_versions = {7};
  recipe_.layout.shards.merge_tree_settings = {{{"assign_part_uuids", "0"}}};
  Load({"SELECT 1 AS k"});
  EXPECT_EQ(Query("SELECT _part_uuid FROM test.s1"), parts_.at(0).uuid);
  EXPECT_EQ(ReadFile(Query("SELECT path FROM system.parts WHERE database = 'test'") +
                     "metadata_version.txt"),
            "7");
}

}  // namespace
}  // namespace partload::write
