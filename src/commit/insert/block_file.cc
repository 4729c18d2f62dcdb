#include "commit/insert/block_file.h"

#include <fmt/core.h>
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include <algorithm>
#include <functional>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

namespace partload::commit {

class BlockFile::Compressor {
 public:
  using Output = std::function<void(std::string_view)>;

  virtual ~Compressor() = default;
  virtual void Compress(std::string_view bytes, bool last, const Output& output) = 0;

 protected:
  std::string buffer_ = std::string(256 * kKiB, '\0');
};

namespace {

constexpr size_t kNumberDigits = 10;
constexpr size_t kTrailerBytes = 1 + 2 * kNumberDigits;

uint32_t ExtendCrc(uint32_t crc, std::string_view bytes) {
  return crc32_gzip_refl(crc, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

class ZstdCompressor : public BlockFile::Compressor {
 public:
  ZstdCompressor() {
    PARTLOAD_CHECK(context_ != nullptr);
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
  }

  void Compress(std::string_view bytes, bool last, const Output& output) override {
    ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
    for (bool more = true; more;) {
      ZSTD_outBuffer out{buffer_.data(), buffer_.size(), 0};
      const size_t left =
          ZSTD_compressStream2(context_.get(), &out, &in, last ? ZSTD_e_end : ZSTD_e_continue);
      PARTLOAD_CHECK(ZSTD_isError(left) == 0);
      output({buffer_.data(), out.pos});
      more = last ? left != 0 : in.pos < in.size;
    }
  }

 private:
  std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
};

class GzipCompressor : public BlockFile::Compressor {
 public:
  GzipCompressor() {
    isal_deflate_init(&stream_);
    stream_.gzip_flag = IGZIP_GZIP;
    stream_.level = 1;
    stream_.level_buf = tables_.data();
    stream_.level_buf_size = tables_.size();
  }

  void Compress(std::string_view bytes, bool last, const Output& output) override {
    PARTLOAD_CHECK(bytes.size() <= UINT32_MAX);
    stream_.next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(bytes.data()));
    stream_.avail_in = bytes.size();
    stream_.end_of_stream = last;
    do {
      stream_.next_out = reinterpret_cast<uint8_t*>(buffer_.data());
      stream_.avail_out = buffer_.size();
      PARTLOAD_CHECK(isal_deflate(&stream_) == COMP_OK);
      output({buffer_.data(), buffer_.size() - stream_.avail_out});
    } while (last ? stream_.internal_state.state != ZSTATE_END : stream_.avail_in > 0);
  }

 private:
  isal_zstream stream_{};
  std::vector<uint8_t> tables_ = std::vector<uint8_t>(ISAL_DEF_LVL1_DEFAULT);
};

}  // namespace

BlockFile::BlockFile(const std::string& path, Encoding encoding, std::string columns)
    : file_(File::Create(path)), encoding_(encoding), columns_(std::move(columns)) {
  if (encoding == Encoding::kZstd) {
    compressor_ = std::make_unique<ZstdCompressor>();
  } else {
    compressor_ = std::make_unique<GzipCompressor>();
  }
}

BlockFile::~BlockFile() = default;

void BlockFile::Write(std::string_view bytes) {
  file_.Write(bytes);
  crc_ = ExtendCrc(crc_, bytes);
}

void BlockFile::Append(std::string_view native) {
  compressor_->Compress(native, false, [&](std::string_view bytes) { Write(bytes); });
}

uint64_t BlockFile::Finish() {
  compressor_->Compress("", true, [&](std::string_view bytes) { Write(bytes); });
  Write(fmt::format("{}{}{:010}", columns_, static_cast<char>(encoding_), columns_.size()));
  Write(fmt::format("{:010}", crc_));
  return file_.Size();
}

BlockFileContents ReadBlockFile(const std::string& path) {
  const auto fail = [&](std::string_view what) {
    return Error(ErrorKind::kMismatch, fmt::format("the staged rows in {} are {}", path, what),
                 "restore the file; nothing of it was sent");
  };
  if (!PathExists(path)) throw fail("gone");
  BlockFileContents contents{.body = ReadFile(path)};
  const std::string_view bytes = contents.body;
  if (bytes.size() < kTrailerBytes) throw fail("damaged");
  const size_t trailer = bytes.size() - kTrailerBytes;
  const size_t crc = bytes.size() - kNumberDigits;
  if (ParseUnsigned(bytes.substr(crc)) != ExtendCrc(0, bytes.substr(0, crc))) throw fail("damaged");
  const size_t columns = trailer - ParseUnsigned(bytes.substr(trailer + 1, kNumberDigits)).value();
  contents.content_encoding =
      bytes[trailer] == static_cast<char>(Encoding::kZstd) ? "zstd" : "gzip";
  contents.columns = bytes.substr(columns, trailer - columns);
  contents.body.resize(columns);
  return contents;
}

}  // namespace partload::commit
