
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "format/batch/batch_fixture.h"
#include "format/batch/slices.h"

namespace partload::format {
namespace {

using testing::HasSubstr;

class CutTest : public BatchFixture {};

class SplitTest : public CutTest, public testing::WithParamInterface<std::string> {};

TEST_P(SplitTest, CutsEvenlyAndGoesOnBehindAnEarlierRun) {
  Write("a", GetParam(), 0, 20000);
  const std::vector<Batch> batches = Cut({.batch_bytes = 150000});
  ASSERT_GE(batches.size(), 3);
  const auto length = [](const Batch& batch) {
    return batch.slices.at(0).end - batch.slices.at(0).begin;
  };
  const auto [least, most] = std::ranges::minmax(batches, {}, length);
  EXPECT_LT(length(most), length(least) * 5 / 4);
  ExpectNumbers(batches, 20000);

  std::vector<Batch> resumed = Cut({.batch_bytes = 100000, .done = batches[0].slices});
  EXPECT_EQ(resumed[0].slices[0].first_line, batches[1].slices[0].first_line);
  resumed.insert(resumed.begin(), batches[0]);
  ExpectNumbers(resumed, 20000);
  EXPECT_TRUE(Cut({.batch_bytes = 100000, .done = batches.back().slices}).empty());
}

TEST_P(SplitTest, NamesThePlaceOfABadRowInALaterSlice) {
  const std::string path =
      Write("a", GetParam(), 0, 20000, "if(number = 19000, -1, toInt32(number))");
  // In CSV each row has two lines.
  const std::map<std::string, std::string> places = {{"CSVWithNames", " line 38002: "},
                                                     {"JSONEachRow", " line 19001: "},
                                                     {"Parquet", " row 19001: "}};
  EXPECT_THAT(Failure(Cut({.batch_bytes = 150000})).message(),
              testing::StartsWith(path + places.at(GetParam()) + "column n: "));
}

INSTANTIATE_TEST_SUITE_P(All, SplitTest, testing::Values("CSVWithNames", "JSONEachRow", "Parquet"));

TEST_F(CutTest, SmallFilesOfAnyFormatShareABatchInOrder) {
  uint64_t files = 0;
  for (const char* format : {"Parquet", "CSVWithNames", "Avro", "ArrowStream", "Arrow", "ORC",
                             "Native", "JSONEachRow", "Parquet"}) {
    for (int copy = 0; copy < 2; ++copy, ++files)
      Write(fmt::format("{:02}*", files), format, files * 700, 700);
  }
  const std::vector<Batch> batches = Cut({.batch_bytes = kGiB, .workers = 4});
  ASSERT_EQ(batches.size(), 1);
  ExpectNumbers(batches, files * 700);
  for (const uint64_t limit : {1, 800, 1400, 3000}) EXPECT_EQ(Read(batches[0], limit).rows, limit);
}

TEST_F(CutTest, ManySmallFilesShareBlocksAndKeepTheirOrderAndFolders) {
  // The files hold no `n`; it comes from their folders.
  const std::string file = connection_.Query("SELECT 'x' AS s", "Parquet");
  for (int n = 0; n < 300; ++n) {
    const std::string folder = fmt::format("{}/in/n={:03}", folder_.path(), n);
    MakeDirectories(folder);
    WriteFile(folder + "/a", file);
  }
  const std::vector<Batch> batches = Cut({.batch_bytes = kGiB});
  ASSERT_EQ(batches.size(), 1);
  ExpectNumbers(batches, 300);
  EXPECT_LT(appends_, 5);
}

TEST_F(CutTest, LargeInputGetsAMultipleOfTheWorkers) {
  Write("a", "CSVWithNames", 0, 1400000);
  EXPECT_EQ(Cut({.batch_bytes = kGiB, .workers = 3}).size(), 3);
  EXPECT_EQ(Cut({.batch_bytes = 10 * kMiB, .workers = 2}).size(), 4);
}

TEST_F(CutTest, NoticesAFileThatChanged) {
  Write("a", "CSVWithNames", 0, 10);
  const std::vector<Batch> batches = Cut({.batch_bytes = kGiB});
  Write("a", "CSVWithNames", 0, 11);
  EXPECT_EQ(Failure(batches).kind(), ErrorKind::kCheck);
  EXPECT_THAT(Failure(batches).message(), HasSubstr("changed"));
}

TEST_F(CutTest, BlamesTheDamagedOneOfManyFiles) {
  for (int i = 0; i < 7; ++i) Write(std::to_string(i), "Parquet", 0, 100);
  const std::string path = folder_.path() + "/in/4";
  WriteFile(path, ReadFile(path).replace(4, 40, 40, '\xFF'));
  const Error error = Failure(Cut({.batch_bytes = kGiB}));
  EXPECT_EQ(error.kind(), ErrorKind::kBadInput);
  EXPECT_THAT(error.message(), testing::StartsWith(path + ": cannot read it as Parquet"));
}

TEST_F(CutTest, DescribesTypedSlices) {
  Write("a", "Parquet", 0, 10);
  Write("b", "CSVWithNames", 0, 10);
  const Batch batch = Cut({.batch_bytes = kGiB}).at(0);
  const ReadContext context{
      .recipe = recipe_, .secrets = secrets_, .engine = engine_, .work_dir = folder_.path()};
  EXPECT_EQ(DescribeSlice(context, batch.slices[0]),
            (std::vector<types::Field>{{"n", "UInt64"}, {"s", "String"}}));
  EXPECT_TRUE(DescribeSlice(context, batch.slices[1]).empty());
}

TEST_F(CutTest, LaterBatchesFillTheMemoryThatTheFirstLeft) {
  const uint64_t size = File::OpenToRead(Write("a.csv", "CSVWithNames", 0, 20000)).Size();
  for (const auto& [adapts, percent, expected] :
       {std::tuple(true, 44, 1 + 5), {true, 160, 1 + 17}, {true, 5, 10}, {false, 44, 10}}) {
    const auto batcher = CutInputs(
        recipe_, secrets_, source::ListInputs({folder_.path() + "/in"}, recipe_.read, secrets_),
        {.batch_bytes = size / 10 + 1, .adapts = adapts});
    std::vector<Batch> batches;
    while (std::optional<Batch> batch = batcher->Next()) {
      batches.push_back(*batch);
      if (batches.size() == 1) batcher->Learn(*batch, percent);
    }
    EXPECT_EQ(batches.size(), expected);
    ExpectNumbers(batches, 20000);
  }
}

}  // namespace
}  // namespace partload::format
