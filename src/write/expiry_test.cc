#include "write/expiry.h"

#include <gtest/gtest.h>

namespace partload::write {
namespace {

TEST(Expiry, FindsOnlyTheRulesThatDelete) {
  const auto rules = [](const std::string& ttl) {
    return DeleteRulesOf(
        Definition::Parse("CREATE TABLE t (d Date TTL d) ENGINE = MergeTree ORDER BY ttl " + ttl));
  };
  EXPECT_TRUE(rules("SETTINGS index_granularity = 8192").empty());
  EXPECT_EQ(rules("TTL d + 1 TO VOLUME 'a', d + 2 RECOMPRESS CODEC(ZSTD(1)), addDays(d, 3), "
                  "d + 4 WHERE k IN (1, 2), d + 5 GROUP BY a, b SET c = max(c)"),
            (std::vector<DeleteRule>{{"addDays(d, 3)"}, {"d + 4", "k IN (1, 2)"}}));
}

}  // namespace
}  // namespace partload::write
