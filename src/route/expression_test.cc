#include "route/expression.h"

#include <gtest/gtest.h>

namespace partload::route {
namespace {

TEST(ServerOnlyIn, FindsCallsAndTablesButNotNames) {
  EXPECT_EQ(ServerOnlyIn("1 + dictGetUInt8('db.d', 'x', k)"), "dictGetUInt8('db.d')");
  EXPECT_EQ(ServerOnlyIn("k IN (SELECT k FROM db.keys)"), "the table db.keys");
  EXPECT_EQ(ServerOnlyIn("version + user IN (1.5, 2) AND 'hostName()' != ''"), "");
}

}  // namespace
}  // namespace partload::route
