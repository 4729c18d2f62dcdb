#include "format/typed/checked_select.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/error.h"
#include "base/file.h"
#include "base/quote.h"
#include "base/sql_lexer.h"
#include "base/text.h"
#include "format/typed/projection.h"
#include "source/source.h"

namespace partload::format {
namespace {

using testing::HasSubstr;

// `rows` are SQL literals of the type `from`. `loaded` has the good ones as the table would show
// them, and ! for each bad one.
struct ConversionCase {
  const char* from;
  const char* to;
  const char* rows;
  const char* loaded;
};

constexpr ConversionCase kConversions[] = {
    {"Int64", "UInt8", "0, 255, 256, -1", "0 255 ! !"},
    {"UInt64", "Int64", "9223372036854775807, 9223372036854775808", "9223372036854775807 !"},
    {"Int64", "UInt64", "9223372036854775807, -1", "9223372036854775807 !"},
    {"Int128", "UInt64", "'18446744073709551615', '18446744073709551616'",
     "18446744073709551615 !"},
    {"Int256", "Int128",
     "'-170141183460469231731687303715884105728', '-170141183460469231731687303715884105729'",
     "-170141183460469231731687303715884105728 !"},
    {"UInt256", "Int256", "toUInt256(7), toUInt256(-1)", "7 !"},
    {"Int32", "Bool", "0, 1, 2", "false true !"},
    {"Bool", "Int8", "true, false", "1 0"},
    {"Bool", "String", "true", "true"},
    {"Int64", "Float64", "9007199254740992, 9007199254740993", "9007199254740992 !"},
    {"Int32", "Float32", "16777216, 16777217", "16777216 !"},
    {"Float64", "Float32", "0.1, 1e300, 1e-300, inf, nan, 0.", "0.1 ! ! inf nan 0"},
    {"Float32", "BFloat16", "1.5", "1.5"},
    {"Float64", "Int8", "-128., 1.5, 128., nan, inf", "-128 ! ! ! !"},
    {"Float64", "Bool", "1., 0.5, 2.", "true ! !"},
    {"Float64", "Decimal(5, 2)", "0.29, -999.99, 0.291, 1000., nan, 1e-9, 1e60",
     "0.29 -999.99 ! ! ! ! !"},
    {"Float32", "Decimal(50, 1)", "0.1, 0.11", "0.1 !"},
    {"Float64", "DateTime64(3, 'UTC')", "1.5, 1.0001", "1970-01-01T00:00:01.500Z !"},
    {"Decimal(10, 3)", "Decimal(5, 2)", "'1.230', '1.234', '999.99', '1000', '-1000'",
     "1.23 ! 999.99 ! !"},
    {"Decimal(9, 0)", "Decimal(9, 4)", "'99999', '100000', '-99999'", "99999 ! -99999"},
    {"Decimal(38, 10)", "Int8", "'127', '128', '1.5', '-128'", "127 ! ! -128"},
    {"Decimal(9, 2)", "Decimal(76, 70)", "'-1.25', '1000000'", "-1.25 !"},
    {"Decimal(9, 2)", "Float64", "'1.25'", "1.25"},
    {"UInt64", "Decimal(38, 18)", "18446744073709551615", "18446744073709551615"},
    {"Int64", "Decimal(4, 4)", "0, 1", "0 !"},
    {"Date32", "Date", "'1970-01-01', '2149-06-06', '1969-12-31', '2149-06-07'",
     "1970-01-01 2149-06-06 ! !"},
    {"Date", "Date32", "'2149-06-06'", "2149-06-06"},
    {"Int32", "Date", "1, 65536, -1", "1970-01-02 ! !"},
    {"Date32", "DateTime('Asia/Tokyo')", "'2024-01-01', '1960-01-01', '2200-01-01'",
     "2023-12-31T15:00:00Z ! !"},
    {"DateTime64(3, 'UTC')", "DateTime",
     "'2106-02-07 06:28:15', '2106-02-07 06:28:16', '2024-01-01 00:00:00.001', '1969-12-31 "
     "23:59:59'",
     "2106-02-07T06:28:15Z ! ! !"},
    {"DateTime64(6, 'UTC')", "DateTime64(3)",
     "'1960-01-01 00:00:00.123', '1960-01-01 00:00:00.1234', '2300-01-01 00:00:00'",
     "1960-01-01T00:00:00.123Z ! !"},
    {"DateTime64(3, 'UTC')", "DateTime64(9)", "'2262-04-11 00:00:00', '2262-04-12 00:00:00'",
     "2262-04-11T00:00:00.000000000Z !"},
    {"DateTime('Asia/Tokyo')", "Date", "'2024-01-01 00:00:00', '2024-01-01 09:00:00'",
     "2024-01-01 !"},
    {"Int64", "DateTime", "1, 1700000000000", "1970-01-01T00:00:01Z !"},
    {"Time64(6)", "Time64(3)", "'01:02:03.5', '01:02:03.0001'", "01:02:03.500 !"},
    {"DateTime64(6, 'UTC')", "Time", "'1970-01-01 01:02:03', '2024-01-01 00:00:00'", "01:02:03 !"},
    {"Int64", "IPv4", "16909060, 4294967296", "1.2.3.4 !"},
    {"IPv4", "IPv6", "'1.2.3.4'", "::ffff:1.2.3.4"},
    {"Int64", "Enum8('a' = 1, 'b' = -2)", "1, -2, 3, 4294967297", "a b ! !"},
    {"Enum8('a' = 2, 'c' = 1)", "Enum8('a' = 1)", "'a', 'c'", "a !"},
    {"String", "Enum8('it\\'s' = 1)", "'it\\'s', 'x'", "it's !"},
    {"String", "UInt8",
     "'255', ' +007 ', '1.0', '256', '-1', '', '1.5', 'x', '18446744073709551617'",
     "255 7 1 ! ! 0 ! ! !"},
    {"String", "Int8", "'-128', '-0', '0', '-129'", "-128 0 0 !"},
    {"String", "Decimal(4, 2)", "'1.50', '-.5', '1.500', '1.505', '100', '.', ''",
     "1.5 -0.5 1.5 ! ! ! 0"},
    {"String", "Float32", "'1.5', '-inf', '1e39', '1e999', '', '1x'", "1.5 -inf ! ! 0 !"},
    {"String", "Bool", "'Yes', '0', '2'", "true false !"},
    {"String", "Date",
     "'2024-02-29', '20240229', '2024-02-30', '1969-01-01', '2024-01-01 10:00:00', ''",
     "2024-02-29 2024-02-29 ! ! ! 1970-01-01"},
    {"String", "DateTime('America/New_York')",
     "'2024-01-01 10:00:00', '2024-01-01T10:00:00+02:00', '2024-01-01', '2024-03-10 02:30:00', "
     "'2024-02-30T10:00:00Z', "
     "'2024-01-01 25:00:00', '2024-01-01 10:00:00.5', '2200-01-01 00:00:00'",
     "2024-01-01T15:00:00Z 2024-01-01T08:00:00Z 2024-01-01T05:00:00Z 2024-03-10T06:30:00Z "
     "! ! ! !"},
    {"String", "DateTime('UTC')",
     "'2024/01-13', '2024-0113 10:00:00.', '202401-13T10:00:00.Z', '2024-011'",
     "2024-01-13T00:00:00Z 2024-01-13T10:00:00Z 2024-01-13T10:00:00Z !"},
    {"String", "Array(String)", R"('[\'a\'\'b\', \'\']', '[\'a\'\']')", R"(['a\'b',''] !)"},
    {"String", "Time64(1)", "'01:02:03.5', '01:02:03.55', '01:61:00'", "01:02:03.5 ! !"},
    {"String", "FixedString(2)", "'ab', 'abc'", "ab !"},
    {"String", "UUID", "'00000000-0000-0000-0000-000000000001', 'x'",
     "00000000-0000-0000-0000-000000000001 !"},
    {"String", "IPv4", "'1.2.3.4', '1.2.3.256'", "1.2.3.4 !"},
    {"FixedString(16)", "UUID", "'0123456789abcdef'", "30313233-3435-3637-3839-616263646566"},
    {"String", "Array(UInt8)", "'[1, 255]', '[300]', '[1.5]', '[NULL]'", "[1,255] ! ! !"},
    {"String", "JSON(a UInt8)", R"('{"a":1}', '{"a":300}', '[1]', '{')", R"({"a":1} ! ! !)"},
    {"Array(Array(Nullable(String)))", "Array(Array(Nullable(Bool)))",
     "[['on', NULL], []], [], [['no'], ['x', 'y']], [['NA']]", "[[true,NULL],[]] [] ! [[NULL]]"},
    {"Map(String, String)", "Map(UInt8, LowCardinality(String))",
     "map('1', 'a'), map('', 'b'), map('2', 'c', '300', 'd')", "{1:'a'} ! !"},
    {"Array(Tuple(k String, v String))", "Map(String, Date)", "[('a', '13.01.2024')], [('a', 'x')]",
     "{'a':'2024-01-13'} !"},
    {"Tuple(`A b` String, n Int64, p Tuple(Float64, Float64))",
     "Tuple(n UInt8, p Point, a_b Array(LowCardinality(String)), rest Nullable(UUID))",
     R"(('["x"]', 1, (1., 2.)), ('[', 1, (1., 2.)), ('[]', 256, (1., 2.)))",
     "(1,(1,2),['x'],NULL) ! !"},
    {"LowCardinality(String)", "LowCardinality(Nullable(UInt8))", "'1', 'x', ''", "1 ! \\N"},
    {"Int64", "FixedString(2)", "12, 123", "12 !"},
    {"Tuple(a Int8)", "JSON", "tuple(1)", R"({"a":1})"},
    {"Nullable(Int64)", "UInt8", "1, NULL, 256", "1 ! !"},
    {"Nullable(Int64)", "Nullable(UInt8)", "1, NULL, 256", "1 \\N !"},
    {"Nullable(String)", "LowCardinality(Nullable(String))", "'a', NULL", "a \\N"},
    {"LowCardinality(Nullable(String))", "LowCardinality(String)", "'a', NULL", "a !"},
    {"LowCardinality(Nullable(String))", "Nullable(Enum8('a' = 1))", "'a', NULL, 'b'", "a \\N !"},
    {"Nullable(Nothing)", "Nullable(Int8)", "NULL", "\\N"},
    {"Nullable(Nothing)", "Int8", "NULL", "!"},
    {"Array(Nothing)", "Array(Int8)", "[]", "[]"},
    {"Array(Array(Nullable(Int64)))", "Array(Array(UInt8))", "[[1], []], [[300]], [[NULL]]",
     "[[1],[]] ! !"},
    {"Array(Nullable(String))", "Array(LowCardinality(String))", "['a'], [NULL]", "['a'] !"},
    {"Array(Int8)", "String", "[1, 2]", "[1,2]"},
    {"Map(Int64, Array(Nullable(Int64)))", "Map(UInt8, Array(Nullable(Int8)))",
     "map(1, [NULL, 2]), map(256, [1]), map(1, [200])", "{1:[NULL,2]} ! !"},
    {"Map(String, Int8)", "Array(Tuple(k String, v UInt8))", "map('a', 1), map('a', -1)",
     "[('a',1)] !"},
    {"Array(Tuple(key String, value Int64))", "Map(LowCardinality(String), UInt8)",
     "[('a', 1)], [('a', 256)]", "{'a':1} !"},
    {"Tuple(B Int64, a String)", "Tuple(a String, b UInt8, c Nullable(Int8))",
     "(1, 'x'), (256, 'x')", "('x',1,NULL) !"},
    {"Tuple(x Nullable(Float64), y Nullable(Float64))", "Point", "(1., 2.), (NULL, 2.)", "(1,2) !"},
    {"Variant(Int64, String)", "Nullable(UInt8)", "toInt64(1), toInt64(256), 'x', NULL",
     "1 ! ! \\N"},
    {"Nullable(Int64)", "Dynamic", "1, NULL", "1 \\N"},
    {"Nullable(Int64)", "Variant(Int64, String)", "1, NULL", "1 \\N"},
    {"Int64", "SimpleAggregateFunction(max, UInt8)", "1, 256", "1 !"},
};

class CheckedSelectTest : public testing::Test, public types::BlockSink {
 protected:
  void Append(const types::Block& block) override {
    fields_ = block.fields;
    blocks_.Write(block.native);
  }

  // The rows, one word for each value, and ! for a bad row.
  std::string Load(const std::string& sql, std::vector<ColumnDef> columns,
                   ReadOptions options = {}) {
    blocks_ = source::MakeMemoryFile();
    fields_.clear();
    bad_.clear();
    std::vector<uint64_t> places;
    CheckedSelect select(engine_, {std::move(columns), "UTC", std::move(options)}, 1);
    select.Run({.sql = sql,
                .columns = select.Describe("(" + sql + ")"),
                .bad_row =
                    [&](const BadResultRow& row) {
                      places.push_back(row.index);
                      bad_.push_back(row.reason + " in " + std::string(row.json));
                    },
                .whole_rows = true},
               *this);
    std::vector<std::string> rows;
    if (!fields_.empty()) {
      const std::string file = fmt::format("file('{}', Native)", PathOfDescriptor(blocks_.fd()));
      rows = Split(Trim(select.connection().Query("SELECT * FROM " + file)), '\n');
    }
    for (const uint64_t place : places) rows.insert(rows.begin() + static_cast<int>(place), "!");
    return Join(rows, " ");
  }

  std::string Refusal(const std::string& sql, std::vector<ColumnDef> columns) {
    try {
      return "loaded " + Load(sql, std::move(columns));
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::kCheck);
      return error.message();
    }
  }

  TempDir folder_;
  engine::Engine engine_{{.path = folder_.path()}};
  File blocks_;
  std::vector<types::Field> fields_;
  std::vector<std::string> bad_;
};

TEST_F(CheckedSelectTest, LoadsWhatFitsAndRejectsWhatWouldChange) {
  for (const auto& [from, to, rows, loaded] : kConversions) {
    SCOPED_TRACE(fmt::format("{} to {}", from, to));
    std::vector<std::string> values;
    for (const std::string& row : SplitSqlList(rows))
      values.push_back(fmt::format("CAST({}, {})", row, SqlString(from)));
    const std::string sql =
        fmt::format("SELECT CAST(arrayJoin([{}]), {}) AS x", Join(values, ", "), SqlString(from));
    try {
      EXPECT_EQ(Load(sql, {{"x", to}}), loaded);
    } catch (const Error& error) {
      ADD_FAILURE() << error.message().substr(0, 400);
    }
  }
}

TEST_F(CheckedSelectTest, NamesTheFirstBadValueAndKeepsTheRow) {
  EXPECT_EQ(Load("SELECT number * 200 AS a, 'x\"y' AS b, [number] AS c FROM numbers(3)",
                 {{"c", "Array(Bool)"}, {"a", "UInt8"}, {"b", "FixedString(3)"}}),
            "x\"y\t0\t[false] x\"y\t200\t[true] !");
  EXPECT_THAT(bad_, testing::ElementsAre(
                        R"(column a: 400 does not fit UInt8 in {"a":400,"b":"x\"y","c":[2]})"));
}

TEST_F(CheckedSelectTest, KeepsTheRowOfAStringThatDoesNotParse) {
  EXPECT_EQ(Load("SELECT [1, 300, NULL, 4][number + 1] AS a, map('k', ['1', 'x', 'y', '4']"
                 "[number + 1]) AS b, ['NA', '2', '3', '4'][number + 1] AS c FROM numbers(4)",
                 {{"a", "UInt8", "DEFAULT", "7"},
                  {"b", "Map(String, Int8)"},
                  {"c", "Int8", "DEFAULT", "7"}}),
            "{'k':1}\t0\t1\t1\t0 ! ! {'k':4}\t4\t0\t4\t0");
  EXPECT_THAT(
      bad_,
      testing::ElementsAre(
          R"(column a: 300 does not fit UInt8 in {"a":300,"b":{"k":"x"},"c":"2"})",
          R"(column b: element 1: "y" is not a valid Int8 in {"a":null,"b":{"k":"y"},"c":"3"})"));
}

TEST_F(CheckedSelectTest, NullTakesTheDefaultThroughAMask) {
  EXPECT_EQ(Load("SELECT arrayJoin([5, NULL, 300]) AS a", {{"a", "UInt8", "DEFAULT", "7"}}),
            "5\t0 0\t1 !");
  EXPECT_EQ(fields_, (std::vector<types::Field>{{"a", "UInt8"}, {"__default_a", "UInt8"}}));
}

TEST_F(CheckedSelectTest, MatchesColumnsByName) {
  EXPECT_EQ(
      Load("SELECT 1 AS ID, CAST([(2, 'x')], 'Array(Tuple(a Int8, b String))') AS n",
           {{"n.b", "Array(String)"}, {"n.a", "Array(UInt8)"}, {"id", "UInt8"}, {"rest", "Date"}}),
      "1\t[2]\t['x']");
  EXPECT_EQ(fields_[0].name + fields_[1].name + fields_[2].name, "idn.an.b");
  EXPECT_EQ(Load("SELECT 1, 2, 3", {{"a", "UInt8"}, {"b", "UInt8"}}, {.columns = {"b", "-", "a"}}),
            "1\t3");
  EXPECT_EQ(fields_[0].name, "b");
  EXPECT_EQ(Load("SELECT 1 AS a, 2 AS z", {{"a", "UInt8"}}, {.skip_unknown_columns = true}), "1");
}

TEST_F(CheckedSelectTest, RefusesColumnsThatTheTableCannotTake) {
  EXPECT_EQ(Refusal("SELECT 1 AS pricee", {{"price", "UInt8"}}),
            "the table has no column pricee; did you mean price?");
  EXPECT_THAT(Refusal("SELECT 1 AS a", {{"a", "UInt8", "MATERIALIZED", "1"}}),
              HasSubstr("a is MATERIALIZED"));
  EXPECT_EQ(Refusal("SELECT [1] AS a", {{"a", "UInt8"}}),
            "column a: Array(UInt8) does not convert to UInt8");
  EXPECT_THAT(
      Refusal("SELECT CAST((1, 2), 'Tuple(p Int8, q Int8)') AS a", {{"a", "Tuple(p Int8)"}}),
      HasSubstr("has no element q"));
}

TEST(ProjectionTest, TypesThatAgreeAreNotChecked) {
  const Target target{
      {{"a", "Array(Date32)"}, {"b", "Nullable(Int64)"}, {"c", "LowCardinality(String)"}}};
  EXPECT_FALSE(
      Project("", {{"a", "Array(Date32)"}, {"b", "Int32"}, {"c", "String"}}, target, {}).checked);
  EXPECT_TRUE(Project("", {{"b", "UInt64"}}, target, {}).checked);
}

}  // namespace
}  // namespace partload::format
