#include "route/views/read_columns.h"

#include <gtest/gtest.h>

namespace partload::route {
namespace {

std::string KeptFor(const std::string& select) {
  Layout layout{.local = {.create_query = "CREATE TABLE t (a UInt8, CONSTRAINT x CHECK c > 0) "
                                          "ENGINE = MergeTree ORDER BY a",
                          .columns = {{"a"},
                                      {"k"},
                                      {"c"},
                                      {"p"},
                                      {"q"},
                                      {"d", "", "ALIAS", "e + 1"},
                                      {"e", "", "DEFAULT", "p"},
                                      {"n.x"},
                                      {"n.y"}}},
                .sharding_key = "cityHash64(k)"};
  layout.target = layout.local;
  KeepReadColumns({select}, layout);
  std::string names;
  for (const ColumnDef& column : layout.local.columns) names += column.name;
  return names;
}

TEST(KeepReadColumns, KeepsWhatAnythingReads) {
  EXPECT_EQ(KeptFor("SELECT count() FROM t"), "akc");
  EXPECT_EQ(KeptFor("SELECT sum(s.p * (`q` + 1) * 2) FROM t AS s"), "akcpq");
  EXPECT_EQ(KeptFor("SELECT d FROM t"), "akcpde");
  EXPECT_EQ(KeptFor("SELECT x FROM t ARRAY JOIN n"), "akcn.xn.y");
}

TEST(KeepReadColumns, KeepsAllForAWildcard) {
  for (const char* items : {"*", "1, *", "* EXCEPT p", "DISTINCT * APPLY toString", "t.*, 1",
                            "cityHash64(*)", "TOP 3 *", "COLUMNS('^q')"}) {
    EXPECT_EQ(KeptFor(std::string("SELECT ") + items + " FROM t"), "akcpqden.xn.y") << items;
  }
}

}  // namespace
}  // namespace partload::route
