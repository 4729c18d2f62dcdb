// What databases, dataframes and people export.
#include <gmock/gmock.h>

#include "format/text/text_fixture.h"

namespace partload::format {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class ExportsTest : public TextFixture {
 protected:
  // More of `row` than detection looks at.
  static std::string Many(std::string_view row) {
    std::string text;
    while (text.size() < 70000) text += row;
    return text;
  }

  void TolerateBadRows() {
    reader_options_.bad_row = [](const BadRow&) {};
  }
};

constexpr const char* kNotes = "id Int8, s Nullable(String)";
constexpr const char* kCountries = "code String, name String";

TEST_F(ExportsTest, DecodesTheBackslashesOfMySqlAndRedshift) {
  EXPECT_EQ(Load(kNotes, "1,\"a\\\"b\"\n2,\"c\\\nd\"\n3,\"e\\\\f\\0\"\n4,\\N\n"),
            R"((1,'a"b'),(2,'c\nd'),(3,'e\\f\0'),(4,NULL))");
  EXPECT_EQ(Load(kNotes, "1,\"c\\\nd\"\n"), R"((1,'c\nd'))");
  EXPECT_EQ(Load(kNotes, "\"1\"|\"a\\|b\"\n"), "(1,'a|b')");
  EXPECT_EQ(Load(kNotes, "1|a\\|b\n2|c\\\\d\n"), R"((1,'a|b'),(2,'c\\d'))");
  EXPECT_EQ(Load(kNotes, "1,a\\,b\n2,c\\\nd\n"), R"((1,'a,b'),(2,'c\nd'))");
  EXPECT_EQ(Load(kNotes, "1\ta\\\tb\n2\tc\\\nd\n"), R"((1,'a\tb'),(2,'c\nd'))");
  EXPECT_EQ(Load(kNotes, "1\ta\\nb\n\\.\n\n"), R"((1,'a\nb'))");
  options_ = {.format = "TSV", .delimiter = ";"};
  EXPECT_EQ(Load(kNotes, "1;a\\;b\n"), "(1,'a;b')");
}

TEST_F(ExportsTest, KeepsBackslashesThatAreText) {
  EXPECT_EQ(Load(kNotes, "1,C:\\temp\\new\n2,\"CN=a\\, b\"\n"),
            R"((1,'C:\\temp\\new'),(2,'CN=a\\, b'))");
  EXPECT_EQ(Load("s String, id Int8", "C:\\temp\\,1\nD:\\,2\n"), R"(('C:\\temp\\',1),('D:\\',2))");
  EXPECT_EQ(Load(kNotes, "1\t\\\\nas\\temp\r\n"), R"((1,'\\\\nas\\temp'))");
  EXPECT_EQ(Load(kNotes, "1\t\\\\\\\\nas\\\\temp\n"), R"((1,'\\\\nas\\temp'))");
  for (const char* path : {"1\t\\\\nas\\temp\\new\n", "1\t..\\temp\\new\n", "1\tc:\\temp\n"})
    EXPECT_THAT(Load(kNotes, path), HasSubstr("--escape double")) << path;
}

TEST_F(ExportsTest, LaterRowsRefuteWhatWasDetected) {
  TolerateBadRows();
  EXPECT_THAT(Load(kNotes, Many("1,\"a\"\n") + "2,\"b\\\nc\"\n"), HasSubstr("--escape backslash"));
  EXPECT_THAT(Load(kNotes, Many("1,\"a\"\n") + "2,\"\\\"b\\\"\"\n"),
              HasSubstr("--escape backslash"));
  EXPECT_THAT(Load(kNotes, Many("1|a\n") + "2|b\\|c\n"), HasSubstr("--format TSV --delimiter '|'"));
  EXPECT_THAT(Load(kNotes, Many("1\ta\\\\b\n") + "2\tC:\\Users\n"), HasSubstr("--escape double"));
  EXPECT_THAT(Load("x Float64, y Float64", Many("1.234;2\n") + "1;2,5\n"), HasSubstr("--decimal"));
  EXPECT_THAT(Load("x Float64, y Float64", Many("1.234\t2\n") + "1\t2,5\n"),
              HasSubstr("--decimal"));
  EXPECT_THAT(Load(kCountries, "code,name\n" + Many("a,b\n") + "name,code\nc,d\n"),
              HasSubstr("second header"));
}

TEST_F(ExportsTest, ReadsThousandsByTheFilesDecimalMark) {
  EXPECT_EQ(Load("n UInt32, x Float64", "n;x\n1.000;2,5\n12.000;3,25\n"),
            "(1000,2.5),(12000,3.25)");
  EXPECT_EQ(Load("n Float64, x Float64", "1.234;2,5\n"), "(1234,2.5)");
  EXPECT_THAT(Load("id Int8, x Float64", "1;1.234\n2;2,5\n"), HasSubstr("--decimal"));
}

TEST_F(ExportsTest, SkipsLinesThatAreNotRows) {
  for (const char* text :
       {"code,name\nDE,Germany\ncode,name\nFR,France\n",
        "\xEF\xBB\xBF\"code\",\"name\"\r\nDE,Germany\r\n\xEF\xBB\xBF\"code\",\"name\"\r\nFR,France",
        "\uFEFFDE,Germany\n\uFEFFFR,France\n", "[code],[name]\nDE,Germany\nFR,France\n",
        "`c`.`code`,`c`.`name`\nDE,Germany\nFR,France\n", "#code,name\nDE,Germany\nFR,France\n",
        "c.code\tc.name\nDE\tGermany\nFR\tFrance\n",
        "db.c.name,db.c.code\nGermany,DE\ndb.c.name,db.c.code\nFrance,FR\n",
        "code|name\nDE|Germany\nFR|France\n(2 rows)\n",
        "code,name\n----,----\nDE,Germany\nFR,France\n\n(2 rows affected)\n",
        "code, name\nDE, Germany\nFR, France\n", ",code,name\n0,DE,Germany\n1,FR,France\n",
        "\"\",\"code\",\"name\"\n\"1\",\"DE\",\"Germany\"\n\"2\",\"FR\",\"France\"\n",
        "Unnamed: 0,code,name\n0,DE,Germany\n1,FR,France\n"}) {
    ASSERT_NO_THROW(Read(kCountries, text)) << text;
    EXPECT_EQ(Query("SELECT code, name FROM " + TableOf(native_, "Native")),
              "('DE','Germany'),('FR','France')")
        << text;
  }
  EXPECT_EQ(Load(kNotes, "id,s\n1,a\nid,s\n2,b\n"), "(1,'a'),(2,'b')");
  EXPECT_EQ(Load("name String", "name\na\nname\n"), "('a'),('name')");
  EXPECT_EQ(Load(kNotes, "id, s\n1, a\n2,\" b\"\n3,\n"), "(1,'a'),(2,' b'),(3,NULL)");
  EXPECT_EQ(Load(kNotes, "1, a\n2,b\n"), "(1,' a'),(2,'b')");
}

TEST_F(ExportsTest, NeverStoresTotals) {
  constexpr const char* kSales = "name String, n Int32";
  EXPECT_EQ(Load(kSales, "name,n\na,1\nb,2\nTotal,3\n"), "('a',1),('b',2)");
  EXPECT_THAT(Describe(format_), HasSubstr("row of totals skipped"));
  EXPECT_EQ(Load(kSales, "a\t1\nb\t2\n\n\t3\n"), "('a',1),('b',2)");
  EXPECT_EQ(Load(kSales, "name,n\nShell,1\nBP,2\nTotal,7\n"), "('Shell',1),('BP',2),('Total',7)");
  EXPECT_THAT(Load(kSales, Many("a,1\n") + "Total,17500\n"),
              HasSubstr("looks like a row of totals"));
  options_.skip_lines = 0;
  EXPECT_EQ(Load(kSales, "a,1\nb,2\nTotal,3\n"), "('a',1),('b',2),('Total',3)");
}

TEST_F(ExportsTest, KeepsUnixTimesOutOf1970) {
  const auto load = [&](const std::string& type, const std::string& number) {
    return Load("t " + type, "{\"t\":" + number + "}");
  };
  for (const char* number : {"1704164646", "1704164646.0", "1704164646000", "1704164646000000"})
    EXPECT_EQ(load("DateTime64(6)", number), "('2024-01-02 03:04:06.000000')") << number;
  EXPECT_EQ(load("DateTime64(9)", "1704164646123"), "('2024-01-02 03:04:06.123000000')");
  EXPECT_EQ(load("Array(DateTime64(3))", "[1704164646]"), "(['2024-01-02 03:04:06.000'])");
  EXPECT_EQ(load("DateTime", "1704164646000"), "('2024-01-02 03:04:06')");
  EXPECT_EQ(load("DateTime64(3)", "0"), "('1970-01-01 00:00:00.000')");
  EXPECT_THAT(load("DateTime", "20240102"), HasSubstr("--date-format %Y%m%d"));
}

TEST_F(ExportsTest, RefusesJsonWithoutAKnownKey) {
  options_.skip_unknown_columns = true;
  EXPECT_THAT(Load(kNotes, R"({"after":{"id":1}})"), HasSubstr("none of its keys"));
  EXPECT_THAT(Load(kNotes, "{\"id\":1}\n{\"after\":{\"id\":1}}\n"),
              AllOf(HasSubstr("line 2"), HasSubstr("has no key that is in the table")));
}

TEST_F(ExportsTest, ReadsEachOfClickHousesJsonFormats) {
  for (const char* name :
       {"JSON", "JSONStrings", "JSONCompact", "JSONCompactStrings", "JSONColumns",
        "JSONColumnsWithMetadata", "JSONCompactColumns", "JSONEachRow", "JSONStringsEachRow",
        "JSONCompactEachRow", "JSONCompactEachRowWithNames", "JSONCompactEachRowWithNamesAndTypes",
        "JSONCompactStringsEachRowWithNames", "JSONObjectEachRow", "PrettyJSONEachRow"}) {
    const std::string text = Query(
        "SELECT toInt8(number) id, if(number = 1, NULL, 'a') s, [number] v FROM numbers(2)", name);
    for (const char* given : {name, ""}) {
      options_.format = given;
      // Nothing tells this one's columns from rows.
      if (options_.format.empty() && name == std::string_view("JSONCompactColumns")) continue;
      EXPECT_EQ(Load("id Int8, s Nullable(String), v Array(Int8)", text),
                "(0,'a',[0]),(1,NULL,[1])")
          << name << " as " << given;
    }
  }
  options_.format = "";
  const std::string whole = Query("SELECT 1 id, 'a' s", "JSON");
  EXPECT_THAT(Load(kNotes, whole.substr(0, whole.find("\"rows\""))), HasSubstr("truncated"));
}

TEST_F(ExportsTest, ReadsCollectionsAsOthersWriteThem) {
  constexpr const char* kLists = "n Array(Array(Nullable(Int8))), s Array(String)";
  EXPECT_EQ(Load(kLists, "{{1,NULL},{2,3}}\t{a,\"b, \\\\\"c\",\"NULL\"}\n{}\t{}\n"),
            R"(([[1,NULL],[2,3]],['a','b, "c','NULL']),([],[]))");
  EXPECT_THAT(Load("id Int8, n Array(Int8)", "1\t{1,NULL}\n"), HasSubstr("element 2: NULL"));
  EXPECT_EQ(Load("id Int8, m Map(String, Int8)", "1\t\"a\"=>\"1\", \"b\"=>\"2\"\n"),
            "(1,{'a':1,'b':2})");
  EXPECT_EQ(Load("a Array(String), m Map(String, Int8), t Tuple(Int8, String)",
                 "a\2b\1k\0031\2l\0032\0017\2x\n\\N\1\0018\2y\n"),
            "(['a','b'],{'k':1,'l':2},(7,'x')),([],{},(8,'y'))");
  EXPECT_EQ(Load("a Array(Int8), m Map(String, Int8)", R"({"a":null,"m":null})"), "([],{})");
  EXPECT_EQ(
      Load("n.a Array(String), n.b Array(Nullable(Int8))", R"({"n":[{"a":"x","b":1},{"a":"y"}]})"),
      "(['x','y'],[1,NULL])");
}

TEST_F(ExportsTest, ReadsValuesAsOthersWriteThem) {
  for (const char* time :
       {"Tue Jan 02 15:04:05 UTC 2024", "Tue Jan  2 15:04:05 2024", "Tue Jan 2 16:04:05 2024 +0100",
        "02-JAN-2024 03.04.05.000000 PM", "02-JAN-2024 04.04.05.000 PM +01:00",
        "2024-01-02-15.04.05.000000", "Jan  2 2024  3:04:05:000PM", "2024-01-02 16:04:05 +0100 CET",
        "2024-01-02T16:04:05+01:00[Europe/Paris]", "2024-01-02 16:04:05.0000000 +01:00"}) {
    EXPECT_EQ(Load("id Int8, t DateTime", fmt::format("1,{}\n", time)),
              "(1,'2024-01-02 15:04:05')");
  }
  EXPECT_THAT(Load("id Int8, t DateTime", "1,Tue Jan 02 15:04:05 CST 2024\n"),
              HasSubstr("column t"));
  EXPECT_EQ(Load("a UInt8, b Int32", "t,False\nf,True\n"), "(1,0),(0,1)");
  EXPECT_EQ(
      Load("u Nullable(UUID), e Nullable(Enum8('a' = 1)), f Enum8('none' = 1)", "NULL,NULL,none\n"),
      "(NULL,NULL,'none')");
  EXPECT_EQ(Load("_id String, n Int64, t DateTime64(3), d Decimal(9, 2)",
                 R"({"_id":{"$oid":"5f"},"n":{"$numberLong":"7"},)"
                 R"("t":{"$date":{"$numberLong":"-1000"}},"d":{"$numberDecimal":"1.25"}})"),
            "('5f',7,'1969-12-31 23:59:59.000',1.25)");
  options_.date_format = "%d-%b-%y %I.%M.%S.%f %p";
  EXPECT_EQ(Load("t DateTime", "02-JAN-24 03.04.05.000000 PM\n"), "('2024-01-02 15:04:05')");
}

}  // namespace
}  // namespace partload::format
