// For tests that write files, cut them into batches, and read those.
#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "base/error.h"
#include "base/file.h"
#include "format/batch/cut.h"
#include "format/batch/read.h"
#include "format/typed/checked_select.h"
#include "source/inputs.h"

namespace partload::format {

// The inputs hold the numbers from 0 up, so any row that is lost, doubled or moved shows.
class BatchFixture : public testing::Test, public types::BlockSink {
 protected:
  BatchFixture() { recipe_.layout.target.columns = {{"n", "UInt32"}, {"s", "String"}}; }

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
        recipe_, secrets_, source::ListInputs({folder_.path() + "/in"}, recipe_.read, secrets_),
        std::move(options));
    std::vector<Batch> batches;
    while (std::optional<Batch> batch = batcher->Next()) batches.push_back(*batch);
    return batches;
  }

  ReadCounts Read(const Batch& batch, uint64_t row_limit = 0) {
    return ReadBatch({.recipe = recipe_,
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
  Recipe recipe_;
  Secrets secrets_;
  File blocks_ = source::MakeMemoryFile();
  int appends_ = 0;
};

}  // namespace partload::format
