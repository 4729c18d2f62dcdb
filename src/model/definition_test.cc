#include "model/definition.h"

#include <gmock/gmock.h>

namespace partload {
namespace {

TEST(DefinitionTest, IsNotMisledByNamesThatAreKeywords) {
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
