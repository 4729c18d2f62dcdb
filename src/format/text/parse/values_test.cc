// The values that text gives, with the engine's own parsers as the oracle where they have one.
#include <cstdlib>

#include "base/text.h"
#include "format/text/text_fixture.h"

namespace partload::format {
namespace {

class TextValuesTest : public TextFixture {
 protected:
  // Both readers' rows, as the table would hold them.
  void ExpectSameAsEngine(const std::string& structure, const std::string& format,
                          const std::string& text, const std::string& select = "*") {
    ASSERT_NO_THROW(Read(structure, text)) << Load(structure, text);
    const std::string settings =
        " SETTINGS max_threads = 1, precise_float_parsing = 1, allow_suspicious_variant_types = 1";
    const auto rows = [&](const std::string& table) {
      return Split(Query(fmt::format("SELECT {} FROM {}{}", select, table, settings), "TSV"), '\n');
    };
    const std::vector<std::string> ours = rows(TableOf(native_, "Native", structure));
    const std::vector<std::string> engines = rows(TableOf(text, format, structure));
    ASSERT_EQ(ours.size(), engines.size()) << format;
    for (size_t i = 0; i < ours.size(); ++i)
      ASSERT_EQ(ours[i], engines[i]) << format << " row " << i;
  }

  std::string Value(const std::string& type, const std::string& text) {
    return Load("k Int8, v " + type, "k;v\n1;" + text + "\n");
  }
};

TEST_F(TextValuesTest, ReadsWhatTheEngineWrites) {
  const char* given = std::getenv("PARTLOAD_SEED");
  const uint64_t seed = given != nullptr ? std::stoull(given) : RandomNumber() % 1000000;
  fmt::print("PARTLOAD_SEED={}\n", seed);
  const std::vector<std::string> types = {"Int8",
                                          "Int16",
                                          "Int32",
                                          "Int64",
                                          "Int128",
                                          "Int256",
                                          "UInt8",
                                          "UInt16",
                                          "UInt32",
                                          "UInt64",
                                          "UInt128",
                                          "UInt256",
                                          "Float32",
                                          "Float64",
                                          "Bool",
                                          "Decimal(9, 2)",
                                          "Decimal(18, 18)",
                                          "Decimal(38, 10)",
                                          "Decimal(76, 30)",
                                          "String",
                                          "Date",
                                          "Date32",
                                          "DateTime",
                                          "DateTime('America/New_York')",
                                          "UUID",
                                          "IPv4",
                                          "IPv6",
                                          R"(Enum8('a' = -1, '1' = 2, 'it\'s' = 7))",
                                          "Enum16('' = 0, 'x' = 1000)",
                                          "Nullable(Int32)",
                                          "Nullable(String)",
                                          "LowCardinality(String)",
                                          "LowCardinality(Nullable(String))",
                                          "Array(LowCardinality(String))",
                                          "Array(Array(Nullable(Decimal(9, 3))))",
                                          "Map(String, Array(Date))",
                                          "Map(Int16, UUID)",
                                          "Tuple(a Int8, b Tuple(c String, d Array(Float64)))",
                                          "Array(Tuple(IPv4, String))"};
  std::vector<std::string> columns;
  columns.reserve(types.size());
  for (size_t i = 0; i < types.size(); ++i) columns.push_back(fmt::format("c{} {}", i, types[i]));
  const std::string structure = Join(columns, ", ");
  const std::string select = fmt::format(
      "SELECT * FROM generateRandom({}, {}, 70, 3) LIMIT 300 SETTINGS "
      "output_format_json_quote_denormals = 1",
      SqlString(structure), seed);
  for (const char* format : {"JSONEachRow", "CSV", "TSV"})
    ExpectSameAsEngine(structure, format, Query(select, format));
  // The engine cannot read back its own CSV header for a tuple, so it is no oracle here.
  const std::string rows = Rows();
  for (const char* format : {"CSVWithNames", "CSVWithNamesAndTypes", "TSVWithNamesAndTypes"}) {
    EXPECT_TRUE(Load(structure, Query(select, format)) == rows) << format;
  }
}

TEST_F(TextValuesTest, ReadsNumbersOfEveryLength) {
  const std::string text = Query(
      "WITH cityHash64(number) AS h, intDiv(toInt64(h), intExp10(number % 19)) AS n "
      "SELECT n, abs(n), toDecimal128(n, 5) / 100000, toDecimal64(n % 1000000000000, 4) / 10000, n "
      "/ intExp10(h % 9), "
      "n / intExp10(h % 12), toString(h % 400), toString(h) FROM numbers(3000)",
      "TSV");
  ExpectSameAsEngine(
      "a Int64, b UInt64, c Decimal(38, 5), d Decimal(18, 6), e Float32, f Float64, "
      "g LowCardinality(String), h LowCardinality(String)",
      "TSV", text);
}

TEST_F(TextValuesTest, AgreesOnClocksThatJump) {
  for (const std::string zone : {"Europe/Berlin", "America/New_York", "America/Sao_Paulo",
                                 "America/Havana", "Australia/Lord_Howe", "Asia/Tehran",
                                 "Asia/Beirut", "America/Santiago", "Africa/Casablanca"}) {
    // Each half hour of the days around the changes of 2016.
    const std::string text =
        Query(fmt::format("WITH toDateTime('2016-01-01 00:00:00', 'UTC') + number * 1800 AS t "
                          "SELECT t, t FROM numbers(17568) WHERE "
                          "timeZoneOffset(toTimeZone(t - 90000, '{0}')) != "
                          "timeZoneOffset(toTimeZone(t + 90000, '{0}'))",
                          zone),
              "CSV");
    ASSERT_FALSE(text.empty());
    ExpectSameAsEngine(fmt::format("a DateTime('{0}'), b DateTime64(3, '{0}')", zone), "CSV", text,
                       fmt::format("'{}', toUnixTimestamp(a), toUnixTimestamp64Milli(b)", zone));
  }
}

TEST_F(TextValuesTest, UsesTheServersZoneUnlessToldAnother) {
  time_zone_ = "Asia/Shanghai";
  EXPECT_EQ(Value("DateTime", "2024-03-02 04:00:00"), "(1,'2024-03-01 20:00:00')");
  EXPECT_EQ(Value("DateTime", "2024-03-02T04:00:00Z"), "(1,'2024-03-02 04:00:00')");
  EXPECT_EQ(Value("DateTime('UTC')", "2024-03-02 04:00:00"), "(1,'2024-03-02 04:00:00')");
}

TEST_F(TextValuesTest, ReadsTheRarerTypesAsTheEngineDoes) {
  ExpectSameAsEngine(
      "a BFloat16, b Time, c Time64(3), d FixedString(3), e Point, f Ring, g "
      "SimpleAggregateFunction(sum, UInt64), "
      "h DateTime64(9), i Array(JSON)",
      "TSV", "1.999\t-100:02:03\t1:02:03.5\tab\t(1,2)\t[(1,2)]\t5\t1969-12-31 23:59:59.25\t[]\n");
  const std::string json = R"({"v":300,"d":3,"j":{"a":1,"b":{"c":"2024-01-02"}},"t":1517966773840}
{"v":"3","d":"3","j":{},"t":"1517966773840"}
{"v":[1,2],"d":[1,null,2.5],"t":-1}
{"v":"2024-01-02","d":"2024-01-02"}
{"v":null,"d":null}
{"v":true,"d":18446744073709551615}
{"v":1.5,"d":["a"]}
{"d":true}
{"d":"2024-01-02 03:04:05"}
)";
  ExpectSameAsEngine(
      "v Variant(Array(UInt8), Bool, Date, Float64, String, UInt8), d Dynamic, j JSON(a UInt8), t "
      "DateTime64(3)",
      "JSONEachRow", json, "*, variantType(v), dynamicType(d), JSONAllPathsWithTypes(j)");
  ExpectSameAsEngine("k Int8, d Dynamic", "CSV", "1,7\n2,\"7\"\n3,abc\n4,1.5\n5,\"[1,2]\"\n6,\\N\n",
                     "*, dynamicType(d)");
  options_.encoding = "binary";
  ExpectSameAsEngine("k Int8, s AggregateFunction(uniq, UInt64)", "TSV",
                     Query("SELECT 1, uniqState(number) FROM numbers(99)", "TSV"),
                     "finalizeAggregation(s)");
}

TEST_F(TextValuesTest, ReadsNumbersAsPeopleWriteThem) {
  const std::vector<std::array<const char*, 3>> cases = {
      {"Int32", " +5 ", "5"},
      {"Int32", "007", "7"},
      {"Int32", "12.0", "12"},
      {"Int32", "1.2E+3", "1200"},
      {"Int32", "1,234,567", "1234567"},
      {"Int32", "−1 234", "-1234"},
      {"UInt8", "-0", "0"},
      {"Int8", "-128", "-128"},
      {"UInt64", "18446744073709551615", "18446744073709551615"},
      {"Decimal(9, 2)", "12,5", "12.5"},
      {"Decimal(9, 2)", "1.234,50", "1234.5"},
      {"Decimal(9, 2)", "1'234.500", "1234.5"},
      {"Decimal(9, 2)", "-.5", "-0.5"},
      {"Decimal(9, 2)", "5.", "5"},
      {"Decimal(9, 2)", "1.439e+04", "14390"},
      {"Float64", "0,125", "0.125"},
      {"Float64", "1.234", "1.234"},
      {"Float64", "-Infinity", "-inf"},
      {"Float64", "NaN", "nan"},
      {"Float64", "-0", "-0"},
      {"Float64", "5e-324", "5e-324"},
      {"Bool", "YES", "true"},
      {"Bool", "f", "false"},
      {"Nullable(Int8)", "N/A", "NULL"},
      {"Nullable(Int8)", "NaN", "NULL"},
      {"Nullable(Date)", "null", "NULL"},
      {"Nullable(String)", "NA", "'NA'"},
      {"Array(Bool)", "[True, false]", "[true,false]"}};
  for (const auto& [type, text, value] : cases)
    EXPECT_EQ(Value(type, text), fmt::format("(1,{})", value)) << text;
  options_.decimal = ",";
  EXPECT_EQ(Value("Float64", "1.234"), "(1,1234)");
  EXPECT_EQ(Value("Array(Float64)", "[1.234,5]"), "(1,[1.234,5])");
}

TEST_F(TextValuesTest, ReadsDatesAsPeopleWriteThem) {
  for (const char* text : {"2024-01-13", "2024/1/13", "2024.01.13", "20240113", "13.01.2024",
                           "1/13/2024", "13-Jan-2024", "January 13th, 2024", "Sat, 13 Jan 2024",
                           "2024年1月13日", "2024-01-13T00:00:00Z"}) {
    EXPECT_EQ(Value("Date", text), "(1,'2024-01-13')") << text;
  }
  for (const char* text :
       {"2024-01-13T15:04", "2024-01-13 15:04:00.000", "2024-01-13T17:04:00+02:00",
        "2024-01-13 09:34:00 -0530", "2024-01-13 16:04:00+01", "1/13/2024 3:04 PM",
        "13/Jan/2024:08:04:00 -0700", "20240113150400", "20240113T150400Z",
        "Sat, 13 Jan 2024 15:04:00 GMT", "1705158240", "1705158240000"}) {
    EXPECT_EQ(Value("DateTime", text), "(1,'2024-01-13 15:04:00')") << text;
  }
  const std::vector<std::array<const char*, 2>> formats = {{"%d/%m/%Y", "02/01/2024"},
                                                           {"%m/%d/%y", "1/2/24"},
                                                           {"dd.MM.yyyy HH:mm", "02.01.2024 00:00"},
                                                           {"DMY", "2-1-2024"},
                                                           {"%d/%m/%Y", "02/01/2024 12:00 AM"},
                                                           {"%d/%m/%Y", "2024-01-02"},
                                                           {"%Y-%d-%m", "2024-02-01"},
                                                           {"%s", "1704153600"}};
  for (const auto& [format, text] : formats) {
    options_.date_format = format;
    EXPECT_EQ(Value("Date", text), "(1,'2024-01-02')") << format;
  }
}

}  // namespace
}  // namespace partload::format
