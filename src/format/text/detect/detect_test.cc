#include <gmock/gmock.h>

#include "format/text/text_fixture.h"

namespace partload::format {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::HasSubstr;
using TextDetectTest = TextFixture;

constexpr const char* kPeople = "id Int8, full_name String";

TEST_F(TextDetectTest, FindsTheDialect) {
  const std::vector<std::array<std::string, 2>> cases = {
      {"id,full_name\n1,a\n2,b\n", "CSV, header"},
      {"1,a\r\n2,b", "CSV, no header"},
      {"id;full_name\r1;a\r2;b\r", "CSV, semicolons, CR line ends, header"},
      {"1|a|\n2|b|\n", "CSV, bars, no header"},
      {"\xEF\xBB\xBF\" Full Name\"\t ID \na\t1\nb\t2\n",
       "TSV as spreadsheets save it, BOM, header"},
      {"sep=;\n1;a\n2;b\n\x1A", "CSV, semicolons, no header"},
      {"People, by id\n\nid,full_name\n\n1,a\n,\n  \n2,b\n\n", "CSV, 2 lines skipped, header"},
      {"People\n\nid,full_name,,\n1,a,,\n,,,\n2,b,,\n", "CSV, 2 lines skipped, header"},
      {"id\tfull_name\nInt8\tString\n1\ta\n2\tb\n", "TSV, header"},
      {"1, \"a\" \n 2 ,\"b\"\n", "CSV, no header"},
      {"\xFF\xFE"
       "1\0,\0a\0\n\0"
       "2\0,\0b\0"s,
       "CSV, UTF-16LE, BOM, no header"},
      {"\0"
       "1\0,\0a\0\n\0"
       "2\0,\0b"s,
       "CSV, UTF-16BE, no header"},
      {"1\x01"
       "a\n2\x01"
       "b\n",
       R"(CSV, delimiter "\x01", no quotes or escapes, no header)"},
      {"{\"id\":1,\"full_name\":\"a\"}\r\n\r\n{\"Full_Name\":\"b\",\"id\":\"2\"}", "JSON lines"},
      {"{\n\"id\":1,\n\"full_name\":\"a\"\n}{\"id\":2,\"full_name\":\"b\"}", "JSON objects"},
      {" [\n{\"id\":1,\"full_name\":\"a\"},\n{\"id\":2,\"full_name\":\"b\"}\n]\n", "JSON array"}};
  for (const auto& [text, description] : cases) {
    EXPECT_EQ(Load(kPeople, text), "(1,'a'),(2,'b')") << text;
    EXPECT_EQ(Describe(format_), description);
  }
  for (const char* empty : {"", "\n", "id,full_name", "\xEF\xBB\xBF", "[]"})
    EXPECT_EQ(Load(kPeople, empty), "") << empty;
}

TEST_F(TextDetectTest, TellsSparksQuotesFromABackslashAtTheEnd) {
  EXPECT_EQ(Load(kPeople, R"(1,"say \"hi\", C:\\")"), R"((1,'say "hi", C:\\'))");
  EXPECT_EQ(Load(kPeople, "1,\"C:\\\"\n2,\"a\\\\b\"\n"), R"((1,'C:\\'),(2,'a\\\\b'))");
}

TEST_F(TextDetectTest, TellsClickHousesTsvFromASpreadsheets) {
  EXPECT_EQ(Load(kPeople, "1\ta\\tb\\\\\n2\t\"x, y\"\n"), R"((1,'a\tb\\'),(2,'"x, y"'))");
  EXPECT_EQ(Load(kPeople, "1\t\"hi\"\n2\tb\n"), R"((1,'"hi"'),(2,'b'))");
  EXPECT_EQ(Load(kPeople, "1\t\"a\n\"\"b\"\"\"\n"), R"((1,'a\n"b"'))");
  EXPECT_EQ(Load(kPeople, "1\tC:\\Users\\tom\n"), R"((1,'C:\\Users\\tom'))");
  EXPECT_EQ(Load(kPeople, "1\tC:\\temp\\new\r\n"), R"((1,'C:\\temp\\new'))");
  EXPECT_EQ(Load(kPeople, "1\tit\\'s Q:\\nWhy\n"), R"((1,'it\'s Q:\nWhy'))");
  for (const char* either : {"1\tC:\\temp\n", "1\t\"a, b\"\n2\t\\N\n", "1\t\\\\host\\temp\n"}) {
    EXPECT_THAT(Load(kPeople, either), HasSubstr("--escape double")) << either;
  }
  EXPECT_EQ(Load(kPeople, "1\t\"Hi,\" he said \\o/\n"), R"((1,'"Hi," he said \\o/'))");

  std::string plain;
  for (int i = 0; i < 20000; ++i) plain += "1\tabc\n";
  for (const char* late : {"2\tC:\\temp\n", "2\t\"a, b\"\n"}) {
    EXPECT_THAT(Load(kPeople, plain + late),
                AllOf(HasSubstr("in line 20001: column full_name"), HasSubstr("--format TSV")));
  }
  options_.format = "TabSeparated";
  EXPECT_EQ(Load(kPeople, "1\tC:\\temp\n"), R"((1,'C:\temp'))");
}

TEST_F(TextDetectTest, NeverTakesDataForATitleOrAHeader) {
  EXPECT_EQ(Load("key String, value String", "a,b\nkey,value\n"), "('a','b'),('key','value')");
  EXPECT_EQ(Load("key String, value String", "key,1\n"), "('key','1')");
  EXPECT_THAT(Load(kPeople, "1\n2,b\n"), HasSubstr("in line 1: the row has 1 field, not 2"));
  EXPECT_THAT(Load("line String", "a,b\nc,d\n"), HasSubstr("the row has 2 fields"));
  EXPECT_EQ(Load("line String", "line\na;b\n\nc;d\n"), "('a;b'),(''),('c;d')");
}

TEST_F(TextDetectTest, NamesUnknownAndMissingColumns) {
  EXPECT_THAT(Load(kPeople, "id,ful_name\n1,a\n"),
              HasSubstr(R"(no column "ful_name"; did you mean full_name?)"));
  EXPECT_THAT(Load(kPeople, R"({"id":1,"ful_name":"a"})"), HasSubstr("did you mean full_name?"));
  EXPECT_THAT(Load("city String, state String", "citty,stat\na,b\n"),
              HasSubstr("did you mean state?"));
  EXPECT_THAT(Load("a Int8, b Int8", "x,y\n1,2\n"), HasSubstr("--columns"));
  EXPECT_THAT(Load("a Int8, b Int8 MATERIALIZED", "a,b\n1,2\n"), HasSubstr("b is MATERIALIZED"));
  EXPECT_THAT(Load(kPeople, "id,full_name,ID\n1,a,2\n"), HasSubstr("column id twice"));
  EXPECT_THAT(Load(kPeople, "id,,full_name\n1,0,a\n"), HasSubstr("field 2, which has no name"));
  EXPECT_EQ(Load(kPeople, "id\n1\n"), "(1)");
  EXPECT_EQ(Describe(format_), "CSV, header; defaults for full_name");
  options_.skip_unknown_columns = true;
  EXPECT_EQ(Load(kPeople, "x,id,y\n1,2,3\n"), "(2)");
  EXPECT_EQ(Load(kPeople, R"({"x":{"id":[3]},"id":2})"), "(2,'')");
}

TEST_F(TextDetectTest, ObeysOptions) {
  options_ = {
      .delimiter = "<>", .header = "yes", .skip_lines = 1, .columns = {"full_name", "-", "id"}};
  EXPECT_EQ(Load(kPeople, "a \"title\nx<>y<>z\na<<>b<>1\n"), "(1,'a<')");
  options_ = {.header = "no"};
  EXPECT_EQ(Load("a String, b String", "a,b\n"), "('a','b')");
  options_ = {.format = "CSV", .delimiter = "\\t", .escape = "none"};
  EXPECT_EQ(Load(kPeople, "1\t\"a\\n\n"), R"((1,'"a\\n'))");
  options_ = {.columns = {"idd"}};
  EXPECT_THAT(Load(kPeople, "1\n"), HasSubstr("did you mean id?"));
}

TEST_F(TextDetectTest, DecodesOrRefusesOtherEncodings) {
  EXPECT_THAT(Load(kPeople, "1,a\n2,caf\xE9\n"),
              AllOf(HasSubstr(R"(line 2: column full_name: "caf\xE9" is not UTF-8)"),
                    HasSubstr("--encoding")));
  EXPECT_THAT(Load(kPeople,
                   "\xFF\xFE"
                   "1\0,\0a"s),
              HasSubstr("in the middle of a character"));
  EXPECT_THAT(Load(kPeople, "PK\x03\x04..."), HasSubstr("save it as CSV"));
  options_.encoding = "windows-1252";
  EXPECT_EQ(Load(kPeople, "1,caf\xE9 \x80\n"), "(1,'café €')");
  options_.encoding = "GBK";  // The second byte of this character is a bar.
  EXPECT_EQ(Load(kPeople, "1|\x96\x7C\xBE\xA9\n"), "(1,'東京')");
  EXPECT_THAT(Load(kPeople, "1,a\n2,\xFF\xFF\n"),
              HasSubstr("line 2: the byte 0xFF is not valid GBK"));
  options_.encoding = "binary";
  EXPECT_EQ(Load(kPeople, "1,\xE9\n"), "(1,'\xE9')");
}

TEST_F(TextDetectTest, SettlesSpellingsByTheOtherRows) {
  EXPECT_EQ(Load("d Date, x Float64", "01/02/2024;1,234\n13/02/2024;0,5\n"),
            "('2024-02-01',1.234),('2024-02-13',0.5)");
  EXPECT_EQ(Describe(format_), "CSV, semicolons, decimal commas, day first, no header");
  EXPECT_EQ(Load("d Date, x Float64", "01/02/2024,\"1,234\"\n02/13/2024,0.5\n"),
            "('2024-01-02',1234),('2024-02-13',0.5)");
  EXPECT_THAT(Load("d Date, x Int8", "01/02/2024,1\n13/02/2024,1\n02/13/2024,1\n"),
              HasSubstr("line 1: column d"));
}

}  // namespace
}  // namespace partload::format
