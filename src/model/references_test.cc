#include "model/references.h"

#include <gtest/gtest.h>

#include "model/copies.h"
#include "model/view_definition.h"

namespace partload {
namespace {

std::string Redirected(std::string_view sql) {
  return Redirect(sql, "home",
                  [](const Reference& each) { return "<" + each.lookup_name() + ">"; });
}

TEST(ReferencesTest, TablesKeepTheirNamesAsAliases) {
  EXPECT_EQ(Redirected("SELECT d.s.a FROM d.s LEFT JOIN d.`a b` AS x FINAL USING (a)"),
            "SELECT s.a FROM <d.s> AS `s` LEFT JOIN <d.a b FINAL> AS `x` USING (a)");
  EXPECT_EQ(Redirected("a IN (d.t) AND b IN d.u"), "a IN (<d.t>) AND b IN <d.u>");
}

TEST(ReferencesTest, AFunctionNamesItsTableInFourWays) {
  EXPECT_EQ(Redirected("dictGet('d.x', 1), dictHas(d.x, 1), joinGet('j', 1), joinGet(j, 1)"),
            "dictGet('<d.x>', 1), dictHas('<d.x>', 1), joinGet('<home.j>', 1), "
            "joinGet('<home.j>', 1)");
}

TEST(ReferencesTest, ColumnsAndStringsAreNoTables) {
  for (const char* sql : {"SELECT 'FROM d.t' FROM c ARRAY JOIN n.x", "a IS DISTINCT FROM s.b",
                          "a IN (1.5)", "a IN (s.a, s.b)", "dictGet(concat('d', '.x'), 1)"}) {
    EXPECT_EQ(Redirected(sql), sql);
  }
}

TEST(ViewDefinitionTest, FindsTheTargetAndTheSelect) {
  EXPECT_EQ(ViewDefinition::Parse("CREATE MATERIALIZED VIEW d.v TO e.`t t` (`a` UInt8) AS WITH 1 "
                                  "AS b SELECT a FROM d.s COMMENT 'AS SELECT'"),
            (ViewDefinition{"d", "v", false, "e", "t t", "WITH 1 AS b SELECT a FROM d.s"}));
  EXPECT_EQ(ViewDefinition::Parse("CREATE MATERIALIZED VIEW d.v (`a` Date) ENGINE = MergeTree "
                                  "ORDER BY a TTL a TO VOLUME 'x' AS SELECT a FROM d.s"),
            (ViewDefinition{"d", "v", false, "", "", "SELECT a FROM d.s"}));
  EXPECT_FALSE(ViewDefinition::Parse("CREATE WINDOW VIEW d.v (`a` Date) AS SELECT a FROM d.s"));
}

TEST(CopiesTest, RowsOfAnyLengthComeBack) {
  std::string rows;
  for (int i = 0; i < 20; ++i, rows += static_cast<char>(i * 37)) {
    EXPECT_EQ(UnpackRows({.rows = PackRows(rows), .bytes = rows.size()}), rows);
  }
}

}  // namespace
}  // namespace partload
