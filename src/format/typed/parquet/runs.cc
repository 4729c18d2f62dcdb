#include "format/typed/parquet/runs.h"

#include <algorithm>

#include "base/native.h"
#include "format/typed/varint.h"

namespace partload::format {
namespace {

uint64_t MaskOfBits(int count) { return (uint64_t{1} << count) - 1; }

void Unpack(const char* packed, uint64_t bit, uint64_t width, std::span<uint32_t> numbers) {
  const uint64_t mask = MaskOfBits(static_cast<int>(width));
  uint32_t* to = numbers.data();
  uint32_t* const end = to + numbers.size();
  // A word has at least 57 bits from any bit on, which is four narrow numbers.
  for (; width <= 14 && end - to >= 4; to += 4, bit += 4 * width) {
    uint64_t word = Load<uint64_t>(packed + bit / 8) >> bit % 8;
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i, word >>= width) to[i] = word & mask;
  }
  for (; to < end; ++to, bit += width) *to = Load<uint64_t>(packed + bit / 8) >> bit % 8 & mask;
}

}  // namespace

RunReader RunReader::OfBits(std::string_view bits) {
  RunReader reader({}, 1);
  reader.left_ = bits.size() * 8;
  reader.packed_ = bits.data();
  return reader;
}

bool RunReader::StartRun() {
  const std::optional<uint64_t> header = TryTakeVarint(rest_);
  if (!header || *header > UINT32_MAX) return false;
  const bool packs = *header % 2 == 1;
  const uint64_t bytes = packs ? *header / 2 * width_ : (width_ + 7) / 8;
  if (packs) {
    // Some writers leave out the bytes that only pad the last eight numbers.
    left_ = bytes <= rest_.size() ? *header / 2 * 8 : rest_.size() * 8 / width_;
    packed_ = rest_.data();
    bit_ = 0;
  } else {
    if (bytes > rest_.size()) return false;
    left_ = *header / 2;
    packed_ = nullptr;
    repeated_ = Load<uint64_t>(rest_.data()) & MaskOfBits(static_cast<int>(8 * bytes));
    if (repeated_ > MaskOfBits(width_)) left_ = 0;
  }
  rest_.remove_prefix(std::min<uint64_t>(bytes, rest_.size()));
  return left_ > 0;
}

bool RunReader::Read(std::span<uint32_t> numbers) {
  while (!numbers.empty()) {
    if (left_ == 0 && !StartRun()) return false;
    const std::span<uint32_t> some = numbers.first(std::min<uint64_t>(left_, numbers.size()));
    if (packed_ == nullptr) {
      std::ranges::fill(some, repeated_);
    } else {
      Unpack(packed_, bit_, width_, some);
      bit_ += some.size() * width_;
    }
    left_ -= some.size();
    numbers = numbers.subspan(some.size());
  }
  return true;
}

bool RunReader::SkipRepeats(uint32_t number, size_t count) {
  // After a damaged run, Read() must fail too.
  if (left_ == 0 && !StartRun()) rest_ = {};
  if (packed_ != nullptr || repeated_ != number || left_ < count) return false;
  left_ -= count;
  return true;
}

}  // namespace partload::format
