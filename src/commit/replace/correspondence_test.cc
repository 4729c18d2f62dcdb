#include "commit/replace/correspondence.h"

#include <gtest/gtest.h>

namespace partload::commit {
namespace {

bool Correspond(const std::string& source_key, const std::string& select,
                const std::string& target_key, const std::string& type = "Date") {
  const auto table = [](const std::string& key, std::vector<ColumnDef> columns) {
    return Table{.create_query = "CREATE TABLE d.t (`a` UInt8) ENGINE = MergeTree " +
                                 (key.empty() ? "" : "PARTITION BY " + key) + " ORDER BY a",
                 .columns = std::move(columns)};
  };
  return PartitionsCorrespond(
      table(source_key, {{"ts", "DateTime"}, {"other", "DateTime"}, {"k", "UInt8"}}),
      "SELECT " + select, table(target_key, {{"ts", "DateTime"}, {"t", type}, {"k", "UInt8"}}));
}

TEST(CorrespondenceTest, Proves) {
  EXPECT_TRUE(Correspond("", "1 AS k FROM d.s", ""));
  EXPECT_TRUE(Correspond("(k % 3, toYYYYMM(ts))", "* FROM d.s WHERE k", "(k % 3, toYYYYMM(ts))"));
  EXPECT_TRUE(Correspond("toYYYYMM(ts)", "ts AS t FROM d.s", "toYYYYMM(t)", "DateTime"));
  EXPECT_TRUE(Correspond("toYYYYMM(ts)", "toDate(ts) AS t FROM d.s GROUP BY t", "toYYYYMM(t)"));
  EXPECT_TRUE(Correspond("toDate(ts)", "toDate(ts) AS t FROM d.s", "t"));
  EXPECT_TRUE(Correspond("toDate(ts)", "toStartOfHour(ts) AS ts FROM d.s", "toDate(ts)"));
}

TEST(CorrespondenceTest, DoubtsAllElse) {
  const std::string month = "toYYYYMM(ts)";
  EXPECT_FALSE(Correspond(month, "* FROM d.s", ""));
  EXPECT_FALSE(Correspond(month, "* FROM d.s", "toYear(ts)"));
  EXPECT_FALSE(Correspond(month, "k FROM d.s", month));
  EXPECT_FALSE(Correspond(month, "other AS ts FROM d.s", month));
  EXPECT_FALSE(Correspond(month, "max(ts) AS ts FROM d.s", month));
  EXPECT_FALSE(Correspond(month, "* REPLACE (other AS ts) FROM d.s", month));
  EXPECT_FALSE(Correspond(month, "ts FROM (SELECT other AS ts FROM d.s)", month));
  EXPECT_FALSE(Correspond(month, "ts FROM d.s GROUP BY ts WITH ROLLUP", month));
  EXPECT_FALSE(Correspond(month, "ts FROM d.s RIGHT JOIN d.u USING (k)", month));
  EXPECT_FALSE(Correspond(month, "other AS ts, toDate(ts) AS t FROM d.s", "toYYYYMM(t)"));
  EXPECT_FALSE(Correspond(month, "toStartOfYear(ts) AS t FROM d.s", "toYYYYMM(t)"));
  EXPECT_FALSE(Correspond(month, "toDate(ts, 'Asia/Tokyo') AS t FROM d.s", "toYYYYMM(t)"));
  EXPECT_FALSE(Correspond(month, "ts AS t FROM d.s", "toYYYYMM(t)", "DateTime('Asia/Tokyo')"));
}

}  // namespace
}  // namespace partload::commit
