#include "route/state_versions.h"

#include <gtest/gtest.h>

namespace partload::route {
namespace {

TEST(StateVersions, AreSpelledOutAndCheckedAgainstTheEngine) {
  EXPECT_EQ(PinStateVersions("Tuple(AggregateFunction(sumMap, A), AggregateFunction(1, maxMap, A), "
                             "SimpleAggregateFunction(sum, A), AggregateFunction(count))"),
            "Tuple(AggregateFunction(0, sumMap, A), AggregateFunction(1, maxMap, A), "
            "SimpleAggregateFunction(sum, A), AggregateFunction(0, count))");
  EXPECT_EQ(UnknownStateIn("AggregateFunction(1, sumMapIf, A)"), "");
  EXPECT_EQ(UnknownStateIn("Array(AggregateFunction(1, uniq, UInt8))"), "version 1 of uniq");
}

}  // namespace
}  // namespace partload::route
