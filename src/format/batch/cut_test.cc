#include "format/batch/cut.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/error.h"
#include "base/file.h"
#include "format/batch/read.h"
#include "format/batch/slices.h"
#include "format/context.h"
#include "format/typed/checked_select.h"
#include "source/inputs.h"
#include "source/source.h"

namespace partload::format {
namespace {

using testing::HasSubstr;

// The inputs hold the numbers from 0 up, so any row that is lost, doubled or moved shows.
class CutTest : public testing::Test, public types::BlockSink {
 protected:
  CutTest() { plan_.layout.target.columns = {{"n", "UInt32"}, {"s", "String"}}; }

  void Append(const types::Block& block) override {
    blocks_.Write(block.native);
    ++appends_;
  }

  std::string Write(const std::string& name, const std::string& format, uint64_t from,
                    uint64_t count, const std::string& value = "number") {
    std::string path = folder_.path() + "/in/" + name;
    MakeDirectories(ParentPath(path));
    WriteFile(path,
              connection_.Query(
                  fmt::format("SELECT {} AS n, 'two\\nlines' AS s FROM numbers({}, {}) SETTINGS "
                              "output_format_parquet_row_group_size = 500, max_block_size = 500",
                              value, from, count),
                  format));
    return path;
  }

  std::vector<Batch> Cut(CutOptions options) {
    const auto batcher = CutInputs(
        plan_, secrets_, source::ListInputs({folder_.path() + "/in"}, plan_.read, secrets_),
        std::move(options));
    std::vector<Batch> batches;
    while (std::optional<Batch> batch = batcher->Next()) batches.push_back(*batch);
    return batches;
  }

  ReadCounts Read(const Batch& batch, uint64_t row_limit = 0) {
    return ReadBatch({.plan = plan_,
                      .secrets = secrets_,
                      .engine = engine_,
                      .threads = 3,
                      .work_dir = folder_.path() + "/work[1]",
                      .row_limit = row_limit},
                     batch, *this);
  }

  void ExpectNumbers(const std::vector<Batch>& batches, uint64_t count) {
    blocks_ = source::MakeMemoryFile();
    for (const Batch& batch : batches) {
      uint64_t bytes = 0;
      for (const Slice& slice : batch.slices) bytes += slice.bytes;
      EXPECT_EQ(Read(batch).bytes, bytes);
    }
    EXPECT_EQ(connection_.Query(
                  fmt::format("SELECT count(), groupArray(n) = range({}) FROM file('{}', Native, "
                              "'n UInt32, s String') "
                              "SETTINGS max_threads = 1, use_cache_for_count_from_files = 0",
                              count, PathOfDescriptor(blocks_.fd()))),
              fmt::format("{}\t1\n", count));
  }

  Error Failure(const std::vector<Batch>& batches) {
    try {
      for (const Batch& batch : batches) Read(batch);
    } catch (const Error& error) {
      return error;
    }
    return {ErrorKind::kOther, "no failure"};
  }

  TempDir folder_;
  engine::Engine engine_{{.path = folder_.path() + "/engine"}};
  engine::Connection connection_ = engine_.Connect();
  Plan plan_;
  Secrets secrets_;
  File blocks_ = source::MakeMemoryFile();
  int appends_ = 0;
};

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
      .plan = plan_, .secrets = secrets_, .engine = engine_, .work_dir = folder_.path()};
  EXPECT_EQ(DescribeSlice(context, batch.slices[0]),
            (std::vector<types::Field>{{"n", "UInt64"}, {"s", "String"}}));
  EXPECT_TRUE(DescribeSlice(context, batch.slices[1]).empty());
}

TEST_F(CutTest, LaterBatchesFillTheMemoryThatTheFirstLeft) {
  const uint64_t size = File::OpenToRead(Write("a.csv", "CSVWithNames", 0, 20000)).Size();
  for (const auto& [adapts, percent, expected] :
       {std::tuple(true, 44, 1 + 5), {true, 160, 1 + 17}, {true, 5, 10}, {false, 44, 10}}) {
    const auto batcher = CutInputs(
        plan_, secrets_, source::ListInputs({folder_.path() + "/in"}, plan_.read, secrets_),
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
