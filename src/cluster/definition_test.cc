#include "cluster/definition.h"

#include <gmock/gmock.h>

#include "base/error.h"
#include "cluster/endpoint.h"

namespace partload::cluster {
namespace {

TEST(DefinitionTest, IsNotMisledByNamesAndStrings) {
  const Definition definition = Definition::Parse(
      "CREATE TABLE engine.engine (`engine` String DEFAULT ') ENGINE = x', settings Int8) "
      "ENGINE = Replacing('a,b', f(1, 2)) ORDER BY settings TTL d SETTINGS a = 1, b = 'x, y' "
      "COMMENT 'SETTINGS c = 2'");
  EXPECT_EQ(definition.columns, "(`engine` String DEFAULT ') ENGINE = x', settings Int8)");
  EXPECT_EQ(definition.engine, "Replacing");
  EXPECT_THAT(definition.engine_arguments, testing::ElementsAre("'a,b'", "f(1, 2)"));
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

TEST(EndpointTest, Parses) {
  EXPECT_EQ(Endpoint::Parse("ch1").ToString(), "ch1:8123");
  EXPECT_EQ(Endpoint::Parse("ch1", true).ToString(), "ch1:8443");
  EXPECT_EQ(Endpoint::Parse("[::1]:9").ToString(), "[::1]:9");
  EXPECT_EQ(Endpoint::Parse("::1").ToString(), "[::1]:8123");
  for (const char* text : {"", ":1", "a:", "a:0", "a:70000", "a:x", "a/b", "user:secret@a"}) {
    EXPECT_THROW(Endpoint::Parse(text), Error) << text;
  }
}

}  // namespace
}  // namespace partload::cluster
