#include "format/text/parse/reader.h"

#include <gmock/gmock.h>

#include "format/text/chunker.h"
#include "format/text/text_fixture.h"

namespace partload::format {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using TextReaderTest = TextFixture;

TEST_F(TextReaderTest, TellsNullFromEmptyFromText) {
  EXPECT_EQ(Load("k Int8, s Nullable(String)", "1,\\N\n2,\"\\N\"\n3,\"\"\n4,\n5, a\\b \n6,NULL\n"),
            R"((1,NULL),(2,'\\N'),(3,''),(4,NULL),(5,' a\\b '),(6,'NULL'))");
  EXPECT_EQ(Load("k Int8, s Nullable(String), n Nullable(Int8)", "1\t\t\n2\t\\\\N\t\\N\n"),
            R"((1,'',NULL),(2,'\\N',NULL))");
  EXPECT_THAT(Load("k Int8, s String", "1,\\N\n"), HasSubstr("column s: NULL does not fit String"));
  EXPECT_THAT(Load("a Array(Int8)", R"({"a":[null]})"), HasSubstr("NULL does not fit"));
  EXPECT_THAT(Load("k Int8, e Enum8('a' = 1)", "1,\n"), HasSubstr("not in the column's Enum"));
  options_.nulls = {"-999", "?"};
  EXPECT_EQ(Load("n Nullable(Int32), s Nullable(String)", "1,a\n-999,?\n\"-999\",\"?\"\n"),
            "(1,'a'),(NULL,NULL),(NULL,'?')");
}

TEST_F(TextReaderTest, MarksTheRowsThatTakeADefault) {
  const char* table = "k Int8, a Int8 DEFAULT, b Nullable(Int8) DEFAULT";
  const char* rows = "(1,5,0,6,0),(2,0,1,NULL,1),(3,0,1,NULL,0)";
  EXPECT_EQ(Load(table, "1,5,6\n2,,\n3,\\N,\\N\n"), rows);
  EXPECT_EQ(Load(table, R"([{"k":1,"a":5,"b":6},{"k":2},{"k":3,"a":null,"b":null}])"), rows);
}

TEST_F(TextReaderTest, SavesBadRowsSoThatTheyLoadAgain) {
  std::vector<uint64_t> lines;
  std::string rejects;
  reader_options_.bad_row = [&](const BadRow& row) {
    lines.push_back(row.line);
    rejects += (rejects.empty() ? RejectsPreamble(row.slice.format) : "") + std::string(row.raw);
  };
  options_.encoding = "latin1";
  EXPECT_EQ(Load("k Int8, s String", "Title\ns;k\n\"a\nb\";1\n\"\xE9\n\";300\nc;2\nd;400"),
            R"((1,'a\nb'),(2,'c'))");
  EXPECT_THAT(lines, ElementsAre(5, 8));
  EXPECT_EQ(Load("k Int16, s String", std::exchange(rejects, "")), R"((300,'é\n'),(400,'d'))");

  lines.clear();
  EXPECT_EQ(Load("k Int8", "[\n{\"k\":1},\n{\n\"k\":300\n},\n{\"k\":2}]"), "(1),(2)");
  EXPECT_THAT(lines, ElementsAre(3));
  EXPECT_EQ(rejects, "\xEF\xBB\xBF{ \"k\":300 }\n");
}

TEST_F(TextReaderTest, RefusesBrokenJson) {
  const std::vector<std::array<const char*, 2>> cases = {
      {R"({"k":1,"s":"a")", "may be truncated"},
      {R"({"k":1,"s":"a"} x)", "not one whole JSON object"},
      {R"({"k":1,"s":"a"}{"k":1})", "not valid JSON"},
      {R"({"k":1 "s":"a"})", "not valid JSON"},
      {R"({"k":1,"s":abc})", "not a valid JSON value"},
      {R"({"k":1,"s":"\q"})", "backslash escape"},
      {R"({"k":1,"k":2})", "column k twice"},
      {"[1]", "not a JSON object"},
      {"{\"k\":1,\"s\":\"\t\"}", "control character"},
      {R"({"k":18446744073709551617,"s":""})", "does not fit"},
      {"{\"k\":1,\"s\":\"\xE9\"}", "not UTF-8"}};
  for (const auto& [row, reason] : cases) {
    const std::string result =
        Load("k UInt64, s String", std::string(R"({"k":1,"s":"a"})") + "\n" + row);
    EXPECT_THAT(result, HasSubstr("in line 2: "));
    EXPECT_THAT(result, HasSubstr(reason));
  }
  EXPECT_THAT(Load("k Int8", "[{\"k\":1},\n"), HasSubstr("no closing ]"));
  EXPECT_THAT(Load("k Int8", "[{\"k\":1},\n{\"k\":"),
              HasSubstr("line 2: the row \"{\"k\":\" is cut off"));
}

TEST_F(TextReaderTest, ReadsNestedObjectsIntoDottedColumns) {
  EXPECT_EQ(Load("a.b Int8, a.c.d String, n.x Array(Int8)",
                 R"({"a":{"b":1,"c":{"d":"\u00e9\ud83d\ude00"}},"n.x":[2]})"),
            "(1,'é😀',[2])");
}

TEST_F(TextReaderTest, FillsInConstants) {
  constants_ = {{"year", "2024"}, {"other", "x"}, {"s", "\\N"}};
  const char* table = "year Int16, k Int8, s Nullable(String)";
  EXPECT_EQ(Load(table, "1\n"), "(2024,1,NULL)");
  EXPECT_EQ(Load(table, "k,year\n1,1999\n"), "(1999,1,NULL)");
  EXPECT_EQ(Load(table, R"({"k":1,"s":"a"})"), "(2024,1,'a')");
}

TEST_F(TextReaderTest, StopsAtTheRowLimit) {
  reader_options_.row_limit = 2;
  EXPECT_EQ(Load("k Int8", "1\n2\n300\n"), "(1),(2)");
  EXPECT_EQ(Load("k Int8", R"([{"k":1},{"k":2},{"k":3})"), "(1),(2)");
}

TEST_F(TextReaderTest, TakesRaggedRowsWhenAsked) {
  options_ = {.format = "CSV", .header = "no", .ragged_rows = true, .blank_is_null = true};
  EXPECT_EQ(Load("k Int8, s Nullable(String)", "1\n2,a,b\n3, \n4,c\n"),
            "(1,NULL),(2,'a'),(3,NULL),(4,'c')");
}

TEST_F(TextReaderTest, MessagesShareABlockAndFailAlone) {
  std::vector<uint64_t> bad;
  TextReader reader(TargetFor("k Int8"),
                    {.bad_row = [&](const BadRow& row) { bad.push_back(row.line); }}, sink());
  TextSlice slice{.format = {.syntax = TextFormat::Syntax::kJsonLines}};
  for (const char* message : {R"({"k":1})", R"({"k":)", "{\n\"k\":2\n}", "junk"}) {
    reader.ReadMessage(message, slice);
    slice.first_line += 10;
  }
  slice.format = {};
  reader.ReadMessage("\"3", slice);
  reader.ReadMessage("3", slice);
  reader.Flush();
  EXPECT_EQ(Rows(), "(1),(2),(3)");
  EXPECT_EQ(blocks_, 1);
  EXPECT_THAT(bad, ElementsAre(11, 31, 41));
}

// A start, and then one byte for ever.
class EndlessText : public source::ByteStream {
 public:
  EndlessText(std::string_view start, char filler) : start_(start), filler_(filler) {}

  size_t Read(char* buffer, size_t size) override {
    if (const size_t count = start_.Read(buffer, size); count > 0) return count;
    std::fill_n(buffer, size, filler_);
    given += size;
    return size;
  }

  uint64_t given = 0;

 private:
  source::MemoryStream start_;
  char filler_;
};

TEST_F(TextReaderTest, RefusesARowPastTheLimitsInBoundedMemory) {
  EndlessText input("1,a\n2,\"never closed", '\n');
  TextReader reader(TargetFor("k Int8, s String"), {}, sink());
  EXPECT_THAT([&] { reader.Read(input, {.label = "in"}); },
              testing::ThrowsMessage<Error>(HasSubstr("in line 2: the row \"2,\"never closed")));
  EXPECT_LE(input.given, kLongestRow + kMiB);

  EndlessText again("\"", 'x');
  EXPECT_TRUE(RowCutter(again, {}, true).Next(kGiB).last);
  EXPECT_THAT(Load("k Int8, s String", "k,s\n1,a\n2,\"b\n"),
              HasSubstr("line 3: the row \"2,\"b\\n\\n\" has a quote that is never closed"));
  EXPECT_THAT(Load("k Int8, s String", "k,s\n1,a\n1,a\n" + std::string(2 * kMostFields, ',')),
              HasSubstr("line 4: the row has more than the limit"));
}

}  // namespace
}  // namespace partload::format
