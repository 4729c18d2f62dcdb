#include "route/rows/radix_sort.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

namespace partload::route {
namespace {

constexpr int kMostDigitBits = 11;

uint64_t LowBits(int count) { return (uint64_t{1} << count) - 1; }

}  // namespace

void RadixSorter::SortByHighBits(int low, int high) {
  std::array<uint32_t, 1 << kMostDigitBits> starts{};
  for (int passes = (high - low + kMostDigitBits - 1) / kMostDigitBits; passes > 0; --passes) {
    const int bits = (high - low) / passes;
    const uint64_t mask = LowBits(bits);
    std::fill_n(starts.begin(), mask + 1, 0);
    for (const uint64_t item : items_) ++starts[(item >> low) & mask];
    std::exclusive_scan(starts.begin(), starts.begin() + mask + 1, starts.begin(), uint32_t{0});
    uint64_t* const to = spare_.data();
    for (const uint64_t item : items_) to[starts[(item >> low) & mask]++] = item;
    items_.swap(spare_);
    low += bits;
  }
}

void RadixSorter::Sort(const std::vector<std::vector<uint64_t>>& keys, std::span<uint32_t> rows) {
  if (rows.size() < 2 || keys.empty()) return;
  items_.resize(rows.size());
  spare_.resize(rows.size());
  std::iota(items_.begin(), items_.end(), 0);
  const int position_bits = std::bit_width(rows.size() - 1);
  const uint64_t position_mask = LowBits(position_bits);

  // Only the bits that vary are sorted: from the least important, as many at a time as fit.
  int filled = position_bits;
  for (auto key = keys.rbegin(); key != keys.rend(); ++key) {
    const uint64_t* const values = key->data();
    uint64_t least = UINT64_MAX;
    uint64_t most = 0;
    for (const uint64_t value : *key) {
      least = std::min(least, value);
      most = std::max(most, value);
    }
    const int key_bits = std::bit_width(most - least);
    for (int done = 0; done < key_bits;) {
      if (filled == 64) {
        SortByHighBits(position_bits, filled);
        for (uint64_t& item : items_) item &= position_mask;
        filled = position_bits;
      }
      // Bits that do not fit are shifted out, and come in the next turn.
      for (uint64_t& item : items_)
        item |= (values[item & position_mask] - least) >> done << filled;
      const int bits = std::min(key_bits - done, 64 - filled);
      done += bits;
      filled += bits;
    }
  }
  SortByHighBits(position_bits, filled);
  for (uint64_t& item : items_) item = rows[item & position_mask];
  std::ranges::copy(items_, rows.begin());
}

}  // namespace partload::route
