#include "write/plain/word_lz4.h"

#include <gtest/gtest.h>
#include <lz4.h>

#include <functional>
#include <random>
#include <vector>

#include "base/native.h"

namespace partload::write {
namespace {

// The block's size, once the library has made the same bytes of it.
size_t SizeOfRoundTrip(const std::string& bytes) {
  const int size = static_cast<int>(bytes.size());
  // Both are exact, so that a sanitizer sees any overrun.
  const std::vector<char> in(bytes.begin(), bytes.end());
  std::vector<char> block(LZ4_compressBound(size) + kWordOverrun);
  const size_t packed = CompressWords({in.data(), in.size()}, block.data());
  std::string back(bytes.size(), 0);
  EXPECT_EQ(LZ4_decompress_safe(block.data(), back.data(), static_cast<int>(packed), size), size);
  EXPECT_TRUE(back == bytes) << size;
  return packed;
}

TEST(CompressWords, GivesBlocksThatTheLibraryReads) {
  std::mt19937_64 random(1);
  uint64_t last = 0;
  const std::vector<std::function<uint64_t()>> kinds = {
      [&] { return random(); },
      [&] { return last; },
      [&] { return random() % 3; },
      [&] { return 0 - random() % 3000; },
      [&] { return random() >> random() % 64; },
      [&] { return last + random() % 100000; },
      [&] { return random() % 50 << 56; },
  };
  for (int round = 0; round < 1500; ++round) {
    // Some reach farther back than a repeat can.
    const size_t size = round < 200 ? round : random() % (round % 50 == 0 ? 300000 : 3000);
    std::string bytes;
    while (bytes.size() < size) {
      const auto& kind = kinds[random() % kinds.size()];
      for (size_t count = random() % (1 + size / 8); count-- > 0;) PutWord(bytes, last = kind());
      if (random() % 4 == 0) bytes += bytes.substr(0, bytes.size() / 16 * 8);
      PutWord(bytes, last);
    }
    SizeOfRoundTrip(bytes.substr(0, size));
  }
}

TEST(CompressWords, RepeatsNothingFromBeyondAnOffsetsReach) {
  std::mt19937_64 random(2);
  for (const size_t between : {8189, 8190, 8191, 8192}) {
    std::string pair;
    for (int i = 0; i < 3; ++i) PutWord(pair, random());
    SizeOfRoundTrip(pair + std::string(8 * (between - 2), 0) + pair + std::string(40, 1));
  }
}

TEST(CompressWords, TakesLessThanTwoBytesForOneOfFewValues) {
  std::mt19937_64 random(3);
  std::string bytes;
  for (int i = 0; i < 8192; ++i) PutWord(bytes, random() % 10);
  EXPECT_LT(SizeOfRoundTrip(bytes), 2 * 8192);
}

}  // namespace
}  // namespace partload::write
