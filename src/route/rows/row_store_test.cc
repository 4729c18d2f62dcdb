#include "route/rows/row_store.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "base/units.h"
#include "route/rows/gatherer.h"

namespace partload::route {
namespace {

template <typename T>
size_t CellSizeOf(T value) {
  std::vector<T> values(100);
  values[70] = value;
  const size_t size = CellSizeFor(reinterpret_cast<char*>(values.data()), sizeof(T), 100);
  values[3] = std::exchange(values[70], 0);
  EXPECT_EQ(CellSizeFor(reinterpret_cast<char*>(values.data()), sizeof(T), 100), size);
  return size;
}

TEST(CellsTest, AValueTakesTheSmallestCellThatGivesItBack) {
  for (const int size : {1, 2, 4}) {
    const int64_t limit = int64_t{1} << (8 * size - 1);
    EXPECT_EQ(CellSizeOf(limit - 1), size);
    EXPECT_EQ(CellSizeOf(-limit), size);
    EXPECT_EQ(CellSizeOf(limit), 2 * size);
    EXPECT_EQ(CellSizeOf(-limit - 1), 2 * size);
  }
  EXPECT_EQ(CellSizeOf<uint16_t>(255), 2);
  EXPECT_EQ(CellSizeOf<uint32_t>(UINT32_MAX), 1);
  EXPECT_EQ(CellSizeOf<int64_t>(INT64_MIN), 8);
}

using Columns = std::vector<std::vector<int64_t>>;

// Rows of Int64 columns.
class RowStoreTest : public testing::Test {
 protected:
  void Open(size_t columns, uint64_t capacity) {
    Table table;
    for (size_t i = 0; i < columns; ++i) {
      fields_.push_back({fmt::format("c{}", i), "Int64"});
      table.columns.push_back({fields_.back().name, "Int64"});
    }
    layout_ = RowLayout::For(fields_, table).value_or(RowLayout());
    store_ = std::make_unique<RowStore>(layout_, capacity, 0);
    added_.resize(columns);
  }

  std::string Native(const Columns& columns) const {
    std::string bytes;
    PutVarint(bytes, columns.size());
    PutVarint(bytes, columns[0].size());
    for (size_t i = 0; i < columns.size(); ++i) {
      PutString(bytes, fields_[i].name);
      PutString(bytes, fields_[i].type);
      for (const int64_t value : columns[i]) PutWord(bytes, value);
    }
    return bytes;
  }

  bool Add(const Columns& columns) {
    const std::string bytes = Native(columns);
    NativeCursor in(bytes);
    std::vector<std::string_view> unused;
    if (!store_->Add(in, unused)) return false;
    for (size_t i = 0; i < columns.size(); ++i) {
      added_[i].insert(added_[i].end(), columns[i].begin(), columns[i].end());
    }
    return true;
  }

  bool GivesBackWhatWasAdded() const {
    std::vector<uint32_t> rows(store_->rows());
    std::iota(rows.begin(), rows.end(), 0);
    std::string written;
    Gatherer(*store_).WriteBlock(rows, [&](std::string_view bytes, uint64_t) { written += bytes; });
    return written == Native(added_);
  }

  std::vector<types::Field> fields_;
  RowLayout layout_;
  std::unique_ptr<RowStore> store_;
  Columns added_;
};

TEST_F(RowStoreTest, KeepsEveryValueWhileCellsGrowOneAfterAnother) {
  constexpr size_t kColumns = 12;
  Open(kColumns, kMiB);
  std::mt19937_64 random(1);
  std::vector<int> bits(kColumns, 1);
  for (int block = 0; block < 60; ++block) {
    int& grown = bits[random() % kColumns];
    grown = std::min<int>(64, grown + random() % 24);
    Columns columns(kColumns, std::vector<int64_t>(random() % 300));
    for (size_t i = 0; i < kColumns; ++i) {
      for (int64_t& value : columns[i]) value = static_cast<int64_t>(random()) >> (64 - bits[i]);
    }
    ASSERT_TRUE(Add(columns));
  }
  EXPECT_TRUE(GivesBackWhatWasAdded());
}

TEST_F(RowStoreTest, RefusesAValueForWhichEarlierRowsCannotGrow) {
  Open(1, 4 * kKiB);
  ASSERT_TRUE(Add({std::vector<int64_t>(1000, -7)}));
  EXPECT_EQ(store_->bytes(), 1000);
  EXPECT_FALSE(Add({{INT64_MAX}}));
  EXPECT_TRUE(Add({{INT32_MAX}}));
  EXPECT_TRUE(GivesBackWhatWasAdded());
}

}  // namespace
}  // namespace partload::route
