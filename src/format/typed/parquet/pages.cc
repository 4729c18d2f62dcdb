#include "format/typed/parquet/pages.h"

#include <isa-l/crc.h>
#include <lz4.h>
#include <snappy-c.h>
#include <zstd.h>

#include <algorithm>

#include "base/native.h"
#include "base/units.h"

namespace partload::format {
namespace {

// Numbers from parquet.thrift.
enum Codec { kCodecNone, kCodecSnappy, kCodecZstd = 6, kCodecLz4Raw };
enum ValueEncoding {
  kEncodedPlain,
  kEncodedPlainDictionary = 2,
  kEncodedRuns,
  kEncodedBitPacked,  // Old writers list it for levels, even of a column that has none.
  kEncodedRunsDictionary = 8,
};
enum PageType { kDataPage, kDictionaryPage = 2, kDataPageV2 };
enum HeaderField {
  kHeaderType = 1,
  kHeaderPlainBytes,
  kHeaderStoredBytes,
  kHeaderCrc,
  kHeaderData,
  kHeaderDictionary = 7,
  kHeaderDataV2,
};
enum DataField { kDataCount = 1, kDataEncoding, kDataLevelEncoding };
enum DataV2Field { kV2Encoding = 4, kV2LevelBytes, kV2RepetitionBytes, kV2Compressed };

// `out` has the size that the page's header gives.
bool DecompressPage(int codec, std::string_view in, char* out, size_t size) {
  size_t made = size;
  switch (codec) {
    case kCodecSnappy:
      return snappy_uncompress(in.data(), in.size(), out, &made) == SNAPPY_OK && made == size;
    case kCodecZstd:
      return ZSTD_decompress(out, size, in.data(), in.size()) == size;
    case kCodecLz4Raw:
      return LZ4_decompress_safe(in.data(), out, static_cast<int>(in.size()),
                                 static_cast<int>(size)) == static_cast<int>(size);
    default:
      return in.size() == size && in.copy(out, size) == size;
  }
}

// Parquet's sizes and counts have 32 bits and a sign.
std::optional<uint64_t> SizeIn(const ThriftStruct& parent, int id) {
  const int64_t value = parent.Integer(id).value_or(-1);
  return value < 0 || value > INT32_MAX ? std::nullopt : std::optional<uint64_t>(value);
}

std::optional<DecodedPage::Kind> KindOfValues(std::optional<int64_t> encoding) {
  if (encoding == kEncodedPlain) return DecodedPage::Kind::kPlain;
  if (encoding == kEncodedRuns) return DecodedPage::Kind::kBitRuns;
  if (encoding == kEncodedPlainDictionary || encoding == kEncodedRunsDictionary)
    return DecodedPage::Kind::kIndexes;
  return std::nullopt;
}

std::string_view WithoutPadding(const std::string& bytes) {
  return {bytes.data(), bytes.size() - kPagePadding};
}

}  // namespace

bool FilePages::CanRead(const ColumnChunk& chunk) {
  const auto is_known = [](int encoding) {
    return encoding == kEncodedBitPacked || KindOfValues(encoding);
  };
  return (chunk.codec == kCodecNone || chunk.codec == kCodecSnappy || chunk.codec == kCodecZstd ||
          chunk.codec == kCodecLz4Raw) &&
         std::ranges::all_of(chunk.encodings, is_known);
}

void FilePages::Open(const File& file, const ColumnChunk& chunk, bool optional) {
  file_ = &file;
  at_ = chunk.begin;
  end_ = chunk.end;
  codec_ = chunk.codec;
  optional_ = optional;
}

std::optional<ThriftStruct> FilePages::ReadHeader() {
  // Statistics can make a header long.
  for (const uint64_t most : {kKiB, 32 * kKiB}) {
    head_.resize(std::min(most, end_ - at_));
    head_.resize(file_->ReadAt(at_, head_.data(), head_.size()));
    if (std::optional<ThriftStruct> header = ThriftStruct::Parse(head_)) {
      at_ += header->size();
      return header;
    }
  }
  return std::nullopt;
}

bool FilePages::ReadBody(const ThriftStruct& header, uint64_t bare, bool compressed) {
  const std::optional<uint64_t> stored = SizeIn(header, kHeaderStoredBytes);
  const std::optional<uint64_t> size = SizeIn(header, kHeaderPlainBytes);
  if (!stored || !size || *stored > end_ - at_ || bare > std::min(*stored, *size)) return false;
  if (const uint64_t needed = PageMemory::kCopiesOfPage * std::max(*size, *stored);
      needed > taken_bytes_) {
    if (needed - taken_bytes_ > memory_.bytes_left) return false;
    memory_.bytes_left -= needed - std::exchange(taken_bytes_, needed);
  }
  char* const in = memory_.stored.Room(*stored + 1);
  if (file_->ReadAt(at_, in, *stored) != *stored) return false;
  at_ += *stored;
  const std::optional<int64_t> crc = header.Integer(kHeaderCrc);
  if (crc && static_cast<uint32_t>(*crc) !=
                 crc32_gzip_refl(0, reinterpret_cast<const unsigned char*>(in), *stored)) {
    return false;
  }
  plain_.Resize(0);
  char* const out = plain_.Room(*size + kPagePadding);
  plain_.Resize(*size);
  std::copy_n(in, bare, out);
  // A page of NULLs may have no compressed bytes at all.
  return DecompressPage(compressed && *stored > bare ? codec_ : kCodecNone,
                        {in + bare, *stored - bare}, out + bare, *size - bare);
}

std::optional<DecodedPage> FilePages::Next() {
  const std::optional<ThriftStruct> header = ReadHeader();
  if (!header) return std::nullopt;
  const int64_t type = header->Integer(kHeaderType).value_or(-1);
  if (type != kDataPage && type != kDictionaryPage && type != kDataPageV2) return std::nullopt;
  const std::optional<ThriftStruct> data =
      ThriftStruct::Parse(header->Find(type == kDataPage         ? kHeaderData
                                       : type == kDictionaryPage ? kHeaderDictionary
                                                                 : kHeaderDataV2));
  if (!data) return std::nullopt;
  const std::optional<uint64_t> count = SizeIn(*data, kDataCount);
  const auto kind =
      KindOfValues(data->Integer(type == kDataPageV2 ? +kV2Encoding : +kDataEncoding));
  if (!count || !kind) return std::nullopt;

  if (type == kDataPageV2) {
    const std::optional<uint64_t> bare = SizeIn(*data, kV2LevelBytes);
    if (!bare || SizeIn(*data, kV2RepetitionBytes) != 0U ||
        !ReadBody(*header, *bare, data->Flag(kV2Compressed).value_or(true))) {
      return std::nullopt;
    }
    return DecodedPage{*kind, *count, plain_.bytes().substr(0, *bare),
                       plain_.bytes().substr(*bare)};
  }
  if (!ReadBody(*header, 0, true)) return std::nullopt;
  const std::string_view bytes = plain_.bytes();
  if (type == kDictionaryPage) {
    if (kind == DecodedPage::Kind::kBitRuns) return std::nullopt;
    return DecodedPage{DecodedPage::Kind::kDictionary, *count, {}, bytes};
  }
  if (!optional_) return DecodedPage{*kind, *count, {}, bytes};
  const uint64_t level_bytes = Load<uint32_t>(bytes.data());
  if (data->Integer(kDataLevelEncoding) != kEncodedRuns || 4 + level_bytes > bytes.size())
    return std::nullopt;
  return DecodedPage{*kind, *count, bytes.substr(4, level_bytes), bytes.substr(4 + level_bytes)};
}

void ConstantPages::Open(std::optional<std::string_view> value, uint64_t rows) {
  dictionary_.assign(sizeof(uint32_t), 0);
  Store(dictionary_.data(), static_cast<uint32_t>(value.value_or("").size()));
  dictionary_ += value.value_or("");
  // Each is one run. An index into one value takes no bits.
  levels_.clear();
  PutVarint(levels_, rows << 1);
  indexes_ = '\0' + levels_;
  levels_ += value ? '\1' : '\0';
  for (std::string* bytes : {&dictionary_, &levels_, &indexes_}) bytes->append(kPagePadding, 0);
  rows_ = rows;
  given_ = 0;
}

std::optional<DecodedPage> ConstantPages::Next() {
  switch (given_++) {
    case 0:
      return DecodedPage{DecodedPage::Kind::kDictionary, 1, {}, WithoutPadding(dictionary_)};
    case 1:
      return DecodedPage{DecodedPage::Kind::kIndexes, rows_, WithoutPadding(levels_),
                         WithoutPadding(indexes_)};
    default:
      return std::nullopt;
  }
}

}  // namespace partload::format
