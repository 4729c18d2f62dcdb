// What every Format must do. The engine writes the files, once for each name of each format.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "format/batch/batch_fixture.h"
#include "format/files/formats.h"

namespace partload::format {

namespace {

std::vector<std::string> AllOptionNames() {
  std::vector<std::string> names;
  for (const auto& format : Formats()) {
    const std::vector<std::string_view>& own = format->traits().option_names;
    names.insert(names.end(), own.begin(), own.end());
  }
  return names;
}

class FormatContract : public BatchFixture, public testing::WithParamInterface<std::string> {
 protected:
  std::string DetectedName() {
    return ParseDetected(Cut({.batch_bytes = kGiB}).at(0).slices.at(0).detected).format;
  }
};

TEST_P(FormatContract, IsKnownByItsContentAndByItsName) {
  Write("a.dat", GetParam(), 0, 10);
  const std::string name = DetectedName();
  EXPECT_TRUE(FormatOf({.format = name}).IsCalled(GetParam())) << "it was taken for " << name;
  recipe_.read.format = GetParam();
  EXPECT_EQ(DetectedName(), name);
}

TEST_P(FormatContract, SlicesCoverTheInputOnceAndGiveItsRowsInOrder) {
  const uint64_t size = File::OpenToRead(Write("a.dat", GetParam(), 0, 3000)).Size();
  const std::vector<Batch> batches = Cut({.batch_bytes = 20000});
  uint64_t end = 0;
  uint64_t bytes = 0;
  for (const Batch& batch : batches) {
    const Slice& slice = batch.slices.at(0);
    EXPECT_EQ(slice.begin, end);
    EXPECT_EQ(slice.last, &batch == &batches.back());
    end = slice.end;
    bytes += slice.bytes;
  }
  EXPECT_EQ(bytes, size);
  ExpectNumbers(batches, 3000);
  EXPECT_EQ(Read(batches.at(0), 7).rows, 7);
}

TEST_P(FormatContract, AFileThatBreaksOffIsBadInput) {
  // The last value is an array, so that even in TSV what is left of it is no value.
  recipe_.layout.target.columns = {{"n", "UInt32"}, {"a", "Array(UInt32)"}};
  const std::string path = folder_.path() + "/in";
  const std::string whole =
      connection_.Query("SELECT number AS n, [n, n] AS a FROM numbers(100)", GetParam());
  WriteFile(path, whole.substr(0, whole.size() - 4));
  try {
    for (const Batch& batch : Cut({.batch_bytes = kGiB})) Read(batch);
    ADD_FAILURE() << "it was read";
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::kBadInput) << error.message();
    EXPECT_THAT(error.message(), testing::StartsWith(path));
  }
}

INSTANTIATE_TEST_SUITE_P(All, FormatContract, testing::ValuesIn(AllOptionNames()),
                         [](const auto& test) { return test.param; });

}  // namespace

}  // namespace partload::format
