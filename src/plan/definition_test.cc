#include "plan/definition.h"

#include <gtest/gtest.h>

#include "build/expression.h"
#include "build/part_format.h"
#include "build/state_versions.h"

namespace partload {
namespace {

TEST(Definition, IsNotMisledByNamesThatAreKeywords) {
  const Definition table = Definition::Parse(
      "CREATE TABLE db.`ENGINE = (` (`settings` UInt8, comment String COMMENT ') ENGINE = X', "
      "CONSTRAINT `a b` CHECK settings IN (1, 2), CONSTRAINT c ASSUME 1) "
      "ENGINE = ReplicatedReplacingMergeTree('/a,b', '{replica}', settings) "
      "PARTITION BY (settings, comment) ORDER BY settings SETTINGS disk = disk(a = 1, b = 2), "
      "index_granularity = 8 COMMENT 'SETTINGS x = 1'");
  EXPECT_EQ(table.constraints, (std::vector<Constraint>{{"a b", "settings IN (1, 2)"}}));
  EXPECT_EQ(table.engine, "ReplacingMergeTree");
  EXPECT_EQ(table.arguments, std::vector<std::string>{"settings"});
  EXPECT_EQ(table.partition_key, "(settings, comment)");
  EXPECT_EQ(table.clauses, "PARTITION BY (settings, comment) ORDER BY settings");
  EXPECT_EQ(table.settings, (Settings{{"disk", "disk(a = 1, b = 2)"}, {"index_granularity", "8"}}));
}

TEST(PartSettings, TakesTheOlderFormWhereReplicasDiffer) {
  Layout layout{.version = "25.3"};
  layout.shards = {
      {.replicas = {
           {.merge_tree_settings = {{"compress_marks", "1"},
                                    {"compress_primary_key", "1"},
                                    {"string_serialization_version", "with_size_stream"}}},
           {.merge_tree_settings = {{"compress_marks", "1"}, {"compress_primary_key", "0"}}}}}};
  const Definition table = Definition::Parse(
      "CREATE TABLE t (a UInt8) ENGINE = MergeTree ORDER BY a "
      "SETTINGS storage_policy = 's3', index_granularity_bytes = 4096");
  EXPECT_EQ(PartSettings(layout, table,
                         {"compress_marks", "compress_primary_key", "index_granularity_bytes",
                          "string_serialization_version"}),
            (Settings{{"compress_marks", "'1'"},
                      {"compress_primary_key", "'0'"},
                      {"index_granularity_bytes", "4096"},
                      {"string_serialization_version", "'single_stream'"}}));
}

TEST(ServerOnlyIn, FindsCallsAndTablesButNotNames) {
  EXPECT_EQ(ServerOnlyIn("1 + dictGetUInt8('db.d', 'x', k)"), "dictGetUInt8('db.d')");
  EXPECT_EQ(ServerOnlyIn("k IN (SELECT k FROM db.keys)"), "the table db.keys");
  EXPECT_EQ(ServerOnlyIn("version + user IN (1.5, 2) AND 'hostName()' != ''"), "");
}

TEST(StateVersions, AreSpelledOutAndCheckedAgainstTheEngine) {
  EXPECT_EQ(PinStateVersions("Tuple(AggregateFunction(sumMap, A), AggregateFunction(1, maxMap, A), "
                             "SimpleAggregateFunction(sum, A), AggregateFunction(count))"),
            "Tuple(AggregateFunction(0, sumMap, A), AggregateFunction(1, maxMap, A), "
            "SimpleAggregateFunction(sum, A), AggregateFunction(0, count))");
  EXPECT_EQ(UnknownStateIn("AggregateFunction(1, sumMapIf, A)"), "");
  EXPECT_EQ(UnknownStateIn("Array(AggregateFunction(1, uniq, UInt8))"), "version 1 of uniq");
}

TEST(DefinitionTest, IsNotMisledByKeywordsInNamesAndStrings) {
  const Definition definition = Definition::Parse(
      "CREATE TABLE engine.engine (`engine` String DEFAULT ') ENGINE = x', settings Int8) "
      "ENGINE = Replacing('a,b', f(1, 2)) ORDER BY settings TTL d SETTINGS a = 1, b = 'x, y' "
      "COMMENT 'SETTINGS c = 2'");
  EXPECT_THAT(definition.elements,
              testing::ElementsAre("`engine` String DEFAULT ') ENGINE = x'", "settings Int8"));
  EXPECT_EQ(definition.engine, "Replacing");
  EXPECT_THAT(definition.arguments, testing::ElementsAre("'a,b'", "f(1, 2)"));
  EXPECT_EQ(definition.clauses, "ORDER BY settings TTL d");
  EXPECT_EQ(definition.settings, (Settings{{"a", "1"}, {"b", "'x, y'"}}));
}

TEST(DefinitionTest, OnlyWhatShapesAPartCounts) {
  const auto table = [](const std::string& name, const std::string& rest) {
    return "CREATE TABLE " + name + " (a Int8) ENGINE = ReplicatedMergeTree('/" + name +
           "', 'r') " + rest;
  };
  const std::string first = table("d.a", "ORDER BY (a + 1) * 2");
  EXPECT_TRUE(TakeSameParts(first, table("e.a", "ORDER BY (`a` + 1) * 2 SETTINGS x = 1"), true));
  EXPECT_FALSE(TakeSameParts(first, table("d.a", "ORDER BY a + 1 * 2"), true));
  EXPECT_FALSE(TakeSameParts(first, first + " SETTINGS index_granularity = 1", true));
}

}  // namespace
}  // namespace partload
