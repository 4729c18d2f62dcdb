#include "route/rows/radix_sort.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

namespace partload::route {
namespace {

TEST(RadixSorter, AgreesWithAStableSort) {
  RadixSorter sorter;
  for (uint64_t seed = 0; seed < 300; ++seed) {
    std::mt19937_64 random(seed);
    std::vector<uint32_t> rows(random() % 400);
    std::iota(rows.begin(), rows.end(), 0);
    std::vector<std::vector<uint64_t>> keys(1 + random() % 4);
    for (std::vector<uint64_t>& key : keys) {
      // Few distinct values, of any width.
      std::vector<uint64_t> values(1 + random() % 20);
      const uint64_t shift = random() % 64;
      for (uint64_t& value : values) value = random() >> shift;
      while (key.size() < rows.size()) key.push_back(values[random() % values.size()]);
    }
    std::vector<uint32_t> expected = rows;
    for (auto key = keys.rbegin(); key != keys.rend(); ++key) {
      std::stable_sort(expected.begin(), expected.end(),
                       [&](uint32_t a, uint32_t b) { return (*key)[a] < (*key)[b]; });
    }
    sorter.Sort(keys, rows);
    ASSERT_EQ(rows, expected) << "seed " << seed;
  }
}

}  // namespace
}  // namespace partload::route
