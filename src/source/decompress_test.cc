#include "source/decompress.h"

#include <bzlib.h>
#include <gtest/gtest.h>
#include <isa-l/igzip_lib.h>
#include <lz4frame.h>
#include <lzma.h>
#include <zstd.h>

#include <random>

#include "base/error.h"

namespace partload::source {
namespace {

std::string Compressed(const std::string& compression, std::string text) {
  std::string out(text.size() * 2 + 1024, '\0');
  auto* const from = reinterpret_cast<uint8_t*>(text.data());
  auto* const to = reinterpret_cast<uint8_t*>(out.data());
  size_t size = 0;
  if (compression == "gzip") {
    const auto state = std::make_unique<isal_zstream>();
    isal_deflate_stateless_init(state.get());
    state->gzip_flag = IGZIP_GZIP;
    state->next_in = from;
    state->avail_in = text.size();
    state->next_out = to;
    state->avail_out = out.size();
    EXPECT_EQ(isal_deflate_stateless(state.get()), COMP_OK);
    size = state->total_out;
  } else if (compression == "zstd") {
    size = ZSTD_compress(to, out.size(), from, text.size(), 1);
  } else if (compression == "xz") {
    EXPECT_EQ(lzma_easy_buffer_encode(0, LZMA_CHECK_CRC32, nullptr, from, text.size(), to, &size,
                                      out.size()),
              LZMA_OK);
  } else if (compression == "bz2") {
    unsigned length = out.size();
    EXPECT_EQ(BZ2_bzBuffToBuffCompress(out.data(), &length, text.data(), text.size(), 1, 0, 0),
              BZ_OK);
    size = length;
  } else {
    size = LZ4F_compressFrame(to, out.size(), from, text.size(), nullptr);
  }
  return out.substr(0, size);
}

std::string Decompressed(const std::string& compression, std::string_view bytes, size_t step) {
  MemoryStream input(bytes);
  const auto stream = Decompress(compression, input);
  std::string text;
  std::string buffer(step, '\0');
  while (const size_t count = stream->Read(buffer.data(), step)) text.append(buffer, 0, count);
  return text;
}

class DecompressTest : public testing::TestWithParam<std::string> {};

TEST_P(DecompressTest, ReadsMembersInARow) {
  constexpr unsigned kSeed = 7;
  SCOPED_TRACE(testing::Message() << "seed " << kSeed);
  std::mt19937 random(kSeed);
  std::string text;
  std::string bytes;
  for (int member = 0; member < 40; ++member) {
    std::string piece;
    for (size_t count = member % 5 == 0 ? 0 : random() % 3000; count > 0; --count)
      piece += std::to_string(random() % 1000) + "\n";
    text += piece;
    bytes += Compressed(GetParam(), piece);
  }
  EXPECT_EQ(CompressionOf(bytes), GetParam());
  for (const size_t step : {7, 4096, 1 << 20})
    EXPECT_TRUE(Decompressed(GetParam(), bytes, step) == text) << step;
  EXPECT_TRUE(Decompressed(GetParam(), bytes + std::string(512, '\0'), 4096) == text);
}

TEST_P(DecompressTest, RefusesEveryTruncationAndTrailingBytes) {
  const std::string first = Compressed(GetParam(), "a,b\n1,2\n");
  const std::string bytes = first + Compressed(GetParam(), "3,4\n5,6\n");
  for (size_t size = 1; size < bytes.size(); ++size) {
    if (size == first.size()) continue;
    EXPECT_THROW(Decompressed(GetParam(), bytes.substr(0, size), 64), Error) << size;
  }
  EXPECT_THROW(Decompressed(GetParam(), bytes + "7,8\n9,10\n11,12\n", 64), Error);
}

INSTANTIATE_TEST_SUITE_P(All, DecompressTest, testing::Values("gzip", "zstd", "xz", "bz2", "lz4"));

TEST(DeflateTest, RefusesABlockAfterWhichTheDecodersCountsAreWrong) {
  const std::string bytes = "x\x9C\n\"\"\"\"t.id,t.name\n";
  EXPECT_THROW(Decompressed(CompressionOf(bytes), bytes, 512), Error);
}

TEST(CompressionOfTest, TellsTextAndArchivesApart) {
  EXPECT_EQ(CompressionOf("BZh9,other\n"), "");
  EXPECT_THROW(CompressionOf("Rar!\x1A"), Error);
}

}  // namespace
}  // namespace partload::source
