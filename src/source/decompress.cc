#include "source/decompress.h"

#include <bzlib.h>
#include <fmt/core.h>
#include <isa-l/igzip_lib.h>
#include <lz4frame.h>
#include <lzma.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <cstring>
#include <span>

#include "base/error.h"
#include "base/units.h"
#include "source/source.h"

namespace partload::source {
namespace {

using namespace std::string_view_literals;

constexpr int kLargestWindowLog = 27;

[[noreturn]] void RefuseData(std::string_view compression, std::string_view why) {
  throw Error(ErrorKind::kBadInput, fmt::format("the {} data is damaged: {}", compression, why));
}

[[noreturn]] void RefuseWindow(std::string_view compression) {
  throw Error(ErrorKind::kBadInput,
              fmt::format("the {} data needs a window of more than {}", compression,
                          FormatSize(1 << kLargestWindowLog)),
              "decompress it into a pipe, and load - (standard input)");
}

// Decodes one frame after another.
class Codec {
 public:
  Codec() = default;
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  virtual ~Codec() = default;
  virtual void StartFrame() {}
  // Moves the start of both spans past what it used. Returns whether the frame is complete.
  virtual bool Step(std::span<char>& in, std::span<char>& out) = 0;
};

// For the libraries whose state has zlib's four fields.
template <typename State, typename Call>
auto StepLikeZlib(State& state, std::span<char>& in, std::span<char>& out, const Call& call) {
  state.next_in = reinterpret_cast<decltype(state.next_in)>(in.data());
  state.avail_in = in.size();
  state.next_out = reinterpret_cast<decltype(state.next_out)>(out.data());
  state.avail_out = out.size();
  const auto result = call();
  in = in.last(state.avail_in);
  out = out.last(state.avail_out);
  return result;
}

class DeflateCodec : public Codec {
 public:
  explicit DeflateCodec(std::string wrapper) : wrapper_(std::move(wrapper)) {}

  void StartFrame() override {
    isal_inflate_init(&state_);
    state_.crc_flag = wrapper_ == "gzip" ? ISAL_GZIP : ISAL_ZLIB;
  }

  bool Step(std::span<char>& in, std::span<char>& out) override {
    // After a failure ISA-L's counts may be anything, so they are not read then.
    return StepLikeZlib(state_, in, out, [&] {
      const int result = isal_inflate(&state_);
      if (result == ISAL_INCORRECT_CHECKSUM) RefuseData(wrapper_, "its checksum is wrong");
      if (result == ISAL_INVALID_WRAPPER) RefuseData(wrapper_, "other bytes follow it");
      if (result < 0 || result == ISAL_NEED_DICT || state_.avail_in > in.size() ||
          state_.avail_out > out.size()) {
        RefuseData(wrapper_, "a block cannot be decoded");
      }
      return state_.block_state == ISAL_BLOCK_FINISH;
    });
  }

 private:
  const std::string wrapper_;
  inflate_state state_;
};

class ZstdCodec : public Codec {
 public:
  ZstdCodec() { ZSTD_DCtx_setParameter(context_, ZSTD_d_windowLogMax, kLargestWindowLog); }
  ~ZstdCodec() override { ZSTD_freeDCtx(context_); }

  bool Step(std::span<char>& in, std::span<char>& out) override {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const size_t result = ZSTD_decompressStream(context_, &to, &from);
    if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge) RefuseWindow("zstd");
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) throw std::bad_alloc();
    if (ZSTD_isError(result)) RefuseData("zstd", ZSTD_getErrorName(result));
    in = in.subspan(from.pos);
    out = out.subspan(to.pos);
    return result == 0;
  }

 private:
  ZSTD_DCtx* context_ = ZSTD_createDCtx();
};

class XzCodec : public Codec {
 public:
  ~XzCodec() override { lzma_end(&state_); }

  void StartFrame() override {
    PARTLOAD_CHECK(lzma_stream_decoder(&state_, (1 << kLargestWindowLog) + kMiB, 0) == LZMA_OK);
  }

  bool Step(std::span<char>& in, std::span<char>& out) override {
    const lzma_ret result =
        StepLikeZlib(state_, in, out, [&] { return lzma_code(&state_, LZMA_RUN); });
    if (result == LZMA_MEM_ERROR) throw std::bad_alloc();
    if (result == LZMA_MEMLIMIT_ERROR) RefuseWindow("xz");
    if (result != LZMA_OK && result != LZMA_STREAM_END && result != LZMA_BUF_ERROR) {
      RefuseData("xz", "a block cannot be decoded");
    }
    return result == LZMA_STREAM_END;
  }

 private:
  lzma_stream state_ = LZMA_STREAM_INIT;
};

class Bz2Codec : public Codec {
 public:
  ~Bz2Codec() override { BZ2_bzDecompressEnd(&state_); }

  void StartFrame() override {
    BZ2_bzDecompressEnd(&state_);
    PARTLOAD_CHECK(BZ2_bzDecompressInit(&state_, 0, 0) == BZ_OK);
  }

  bool Step(std::span<char>& in, std::span<char>& out) override {
    const int result = StepLikeZlib(state_, in, out, [&] { return BZ2_bzDecompress(&state_); });
    if (result == BZ_MEM_ERROR) throw std::bad_alloc();
    if (result < 0) RefuseData("bz2", "a block cannot be decoded");
    return result == BZ_STREAM_END;
  }

 private:
  bz_stream state_{};
};

class Lz4Codec : public Codec {
 public:
  Lz4Codec() { PARTLOAD_CHECK(LZ4F_createDecompressionContext(&context_, LZ4F_VERSION) == 0); }
  ~Lz4Codec() override { LZ4F_freeDecompressionContext(context_); }

  bool Step(std::span<char>& in, std::span<char>& out) override {
    size_t taken = in.size();
    size_t made = out.size();
    const size_t result = LZ4F_decompress(context_, out.data(), &made, in.data(), &taken, nullptr);
    if (LZ4F_isError(result)) {
      // The shared library gives an error's name, but not its code.
      const char* const name = LZ4F_getErrorName(result);
      if (name == std::string_view("ERROR_allocation_failed")) throw std::bad_alloc();
      RefuseData("lz4", name);
    }
    in = in.subspan(taken);
    out = out.subspan(made);
    return result == 0;
  }

 private:
  LZ4F_dctx* context_ = nullptr;
};

std::unique_ptr<Codec> MakeCodec(const std::string& compression) {
  if (compression == "gzip" || compression == "zlib")
    return std::make_unique<DeflateCodec>(compression);
  if (compression == "zstd") return std::make_unique<ZstdCodec>();
  if (compression == "xz") return std::make_unique<XzCodec>();
  if (compression == "bz2") return std::make_unique<Bz2Codec>();
  PARTLOAD_CHECK(compression == "lz4");
  return std::make_unique<Lz4Codec>();
}

class DecompressingStream : public ByteStream {
 public:
  DecompressingStream(const std::string& compression, ByteStream& input)
      : compression_(compression), codec_(MakeCodec(compression)), input_(input) {}

  size_t Read(char* buffer, size_t size) override {
    size = std::min<size_t>(size, kGiB);
    std::span<char> out(buffer, size);
    while (out.size() == size) {
      if (!in_frame_ && !StartFrame()) return 0;
      if (in_.empty()) Refill();
      const bool starved = in_.empty();
      in_frame_ = !codec_->Step(in_, out);
      if (in_frame_ && starved && out.size() == size) {
        throw Error(ErrorKind::kBadInput,
                    fmt::format("the file is truncated: its {} data breaks off", compression_),
                    "wait until it is written completely, or copy it again");
      }
    }
    return size - out.size();
  }

 private:
  static constexpr size_t kBufferBytes = 32 * kKiB;

  bool StartFrame() {
    // Tapes and archives pad with zeros.
    while (true) {
      // ISA-L forgets a header that it gets in two pieces.
      if (in_.size() < kBufferBytes / 4) Refill();
      if (in_.empty()) return false;
      if (in_[0] != 0) break;
      in_ = in_.subspan(1);
    }
    codec_->StartFrame();
    in_frame_ = true;
    return true;
  }

  void Refill() {
    const size_t kept = in_.size();
    if (kept > 0) std::memmove(buffer_, in_.data(), kept);
    in_ = {buffer_, kept + ReadFully(input_, buffer_ + kept, kBufferBytes - kept)};
  }

  const std::string compression_;
  const std::unique_ptr<Codec> codec_;
  ByteStream& input_;
  char buffer_[kBufferBytes];
  std::span<char> in_;
  bool in_frame_ = false;
};

}  // namespace

std::string CompressionOf(std::string_view start) {
  if (start.starts_with("\x1F\x8B")) return "gzip";
  // Hadoop's .deflate. Its other two headers, "x^" and "x\x01", could start text.
  if (start.starts_with("x\x9C") || start.starts_with("x\xDA")) return "zlib";
  // pzstd starts with a skippable frame.
  if (start.starts_with("\x28\xB5\x2F\xFD") || start.starts_with("\x50\x2A\x4D\x18")) return "zstd";
  if (start.starts_with("\xFD"
                        "7zXZ\0"sv))
    return "xz";
  if (start.starts_with("\x04\x22\x4D\x18")) return "lz4";
  if (start.starts_with("BZh") && start.size() >= kCompressionMagicBytes) {
    const std::string_view block = start.substr(4, 6);
    if (block == "1AY&SY" || block == "\x17\x72\x45\x38\x50\x90") return "bz2";
  }
  constexpr std::pair<std::string_view, std::string_view> kOthers[] = {
      {"\x89LZO\0"sv, "compressed with LZO"},
      {"\x1F\x9D", "compressed with Unix's compress"},
      {"SEQ\x06", "a Hadoop SequenceFile"},
      {"PGDMP\x01", "in pg_dump's own format"},
      {"\xD0\xCF\x11\xE0", "an Excel workbook or another Office file"},
      {"7z\xBC\xAF", "a 7z archive"},
      {"Rar!\x1A", "a rar archive"},
      {"\xFF\x06\0\0sNaPpY"sv, "compressed with Snappy"},
      {"\x02\x21\x4C\x18", "in the legacy lz4 format"},
  };
  for (const auto& [magic, what] : kOthers) {
    if (!start.starts_with(magic)) continue;
    throw Error(
        ErrorKind::kBadInput, fmt::format("the file is {}", what),
        "unpack it, or save it as CSV; zip, tar, gzip, zstd, xz, bz2 and lz4 load as they are");
  }
  return "";
}

std::unique_ptr<ByteStream> Decompress(const std::string& compression, ByteStream& input) {
  return std::make_unique<DecompressingStream>(compression, input);
}

}  // namespace partload::source
