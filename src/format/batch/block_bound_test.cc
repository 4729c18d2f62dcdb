#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "base/file.h"
#include "format/batch/cut.h"
#include "format/batch/read.h"
#include "format/context.h"
#include "format/memory.h"
#include "source/inputs.h"

namespace partload::format {
namespace {

class BlockBoundTest : public testing::TestWithParam<std::string>, public types::BlockSink {
 protected:
  void Append(const types::Block& block) override {
    rows_ += block.rows;
    largest_ = std::max<uint64_t>(largest_, block.native.size());
  }

  // Writes `rows` of `value` as one block, and reads them into a column of `type`.
  void ExpectBounded(uint64_t rows, const std::string& value, const std::string& type) {
    const std::string path = folder_.path() + "/input";
    const std::string select =
        fmt::format("SELECT number AS n, {} AS s FROM numbers({}) SETTINGS max_block_size = {}",
                    value, rows, rows);
    WriteFile(path, engine_.Connect().Query(select, GetParam()));
    Recipe recipe;
    recipe.layout.target.columns = {{"n", "UInt64"}, {"s", type}};
    Secrets secrets;
    const auto batcher = CutInputs(
        recipe, secrets, source::ListInputs({path}, recipe.read, secrets), {.batch_bytes = kGiB});
    const ReadContext context{.recipe = recipe,
                              .secrets = secrets,
                              .engine = engine_,
                              .threads = 2,
                              .work_dir = folder_.path() + "/work",
                              .memory = {.spare_bytes = 300 * kMiB}};
    while (const std::optional<Batch> batch = batcher->Next()) ReadBatch(context, *batch, *this);
    EXPECT_EQ(rows_, rows);
    EXPECT_LE(largest_, 2 * kBlockBytes);
  }

  TempDir folder_;
  engine::Engine engine_{{.path = folder_.path() + "/engine"}};
  uint64_t rows_ = 0;
  uint64_t largest_ = 0;
};

TEST_P(BlockBoundTest, LongValues) { ExpectBounded(1200, "repeat('x', 20000)", "String"); }

TEST_P(BlockBoundTest, ShortValuesOfAWideColumn) {
  ExpectBounded(3000, "'x'", "FixedString(10000)");
}

INSTANTIATE_TEST_SUITE_P(Formats, BlockBoundTest,
                         testing::Values("CSVWithNames", "JSONEachRow", "Parquet", "ORC", "Arrow",
                                         "ArrowStream", "Avro", "Native"));

}  // namespace
}  // namespace partload::format
