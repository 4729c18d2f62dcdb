#include "types/type.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/error.h"

namespace partload::types {
namespace {

using testing::ElementsAre;
using testing::Pair;

TEST(TypeTest, ReadsArguments) {
  const Type decimal = ParseType("Decimal(19, 4)");
  EXPECT_EQ(std::tie(decimal.size, decimal.precision, decimal.scale), std::make_tuple(16, 19, 4));
  EXPECT_EQ(ParseType("Decimal32(2)").precision, 9);
  EXPECT_EQ(ParseType("FixedString(7)").size, 7);
  const Type time = ParseType("LowCardinality(Nullable(DateTime64(6, 'Asia/Shanghai')))");
  EXPECT_TRUE(time.nullable());
  EXPECT_EQ(time.bare().scale, 6);
  EXPECT_EQ(time.bare().time_zone, "Asia/Shanghai");
  EXPECT_THAT(ParseType(R"(Enum8('a, (b' = -128, 'it\'s' = 5))").enum_values,
              ElementsAre(Pair("a, (b", -128), Pair("it's", 5)));
}

TEST(TypeTest, ReadsNestedTypes) {
  const Type tuple = ParseType("Tuple(`a b` Map(String, Array(UInt8)), Date Date)");
  EXPECT_THAT(tuple.child_names, ElementsAre("a b", "Date"));
  EXPECT_EQ(tuple.children[0].children[1].name, "Array(UInt8)");
  EXPECT_TRUE(ParseType("Tuple(Int8, Nullable(String))").child_names.empty());
  EXPECT_EQ(ParseType("Nested(a Int8, b String)").children[0].name, "Tuple(a Int8, b String)");
  EXPECT_THAT(
      ParseType("JSON(max_dynamic_paths=8, a.b UInt8, SKIP c, SKIP REGEXP 'x')").child_names,
      ElementsAre("a.b"));
}

TEST(TypeTest, SeesThroughAliases) {
  EXPECT_EQ(ParseType("SimpleAggregateFunction(sum, UInt64)").kind, Kind::kUInt);
  EXPECT_EQ(ParseType("Polygon").children[0].children[0].kind, Kind::kTuple);
  EXPECT_EQ(ParseType("AggregateFunction(quantiles(0.5), UInt64)").kind, Kind::kOther);
}

TEST(TypeTest, RefusesMalformedNames) {
  std::string deep = "Int8";
  for (int i = 0; i < 100; ++i) deep = "Array(" + deep + ")";
  for (const char* name :
       {"", "Array(", "Array()", "Map(Int8)", "Decimal(77, 0)", "Decimal(5, 6)", "Enum8('a' = 128)",
        "FixedString(0)", "Tuple(a Int8, Int8)", deep.c_str()}) {
    EXPECT_THROW(ParseType(name), Error) << name;
  }
}

}  // namespace
}  // namespace partload::types
