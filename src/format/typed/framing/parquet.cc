#include "format/typed/framing/parquet.h"

#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "base/units.h"
#include "format/typed/framing/page_index.h"
#include "format/typed/varint.h"

namespace partload::format {
namespace {

// Field numbers, from parquet.thrift.
enum FileField {
  kFileVersion = 1,
  kFileSchema,
  kFileRows,
  kFileGroups,
  kFileKeyValues,
  kFileWriter,
  kFileEncryption = 8
};
enum GroupField { kGroupColumns = 1, kGroupBytes, kGroupRows };
enum ChunkField { kChunkPath = 1, kChunkOffset, kChunkMeta, kChunkIndex, kChunkIndexBytes };
enum MetaField {
  kMetaType = 1,
  kMetaEncodings,
  kMetaCodec = 4,
  kMetaValues,
  kMetaPlainBytes,
  kMetaStoredBytes,
  kMetaDataPage = 9,
  kMetaDictionaryPage = 11,
  kMetaEncodingStats = 13,
  kMetaSizeStats = 16,
};

constexpr uint64_t kLargestFooter = 256 * kMiB;
// parquet-mr before 1.2.9 left the dictionary page's header out of a column's size.
constexpr uint64_t kUncountedHeader = 100;
// The engine may hold a smaller row group whole.
constexpr uint64_t kIndexedGroupBytes = 32 * kMiB;

uint64_t RequiredCount(const ThriftStruct& parent, int id) {
  const int64_t value = parent.Integer(id).value_or(-1);
  if (value < 0) ThrowDamaged();
  return value;
}

std::string ReadParquetFooter(const source::Source& source) {
  const uint64_t size = source.size();
  const uint64_t tail_size = std::min(size, 16 * kKiB);
  const std::string tail = source.ReadRange(size - tail_size, size);
  if (tail.ends_with("PARE")) throw Error(ErrorKind::kBadInput, "the Parquet file is encrypted");
  if (size < 12 || !tail.ends_with(kParquetMagic)) {
    throw Error(ErrorKind::kBadInput, "the file is truncated: it has no Parquet footer",
                "wait until it is written completely, or copy it again");
  }
  uint32_t length = 0;
  std::memcpy(&length, tail.data() + tail_size - 8, 4);
  if (length > size - 12) ThrowDamaged();
  if (length > kLargestFooter) {
    throw Error(ErrorKind::kBadInput, "the Parquet footer is over " + FormatSize(kLargestFooter));
  }
  if (length + 8 <= tail_size) return tail.substr(tail_size - 8 - length, length);
  return source.ReadRange(size - 8 - length, size - 8);
}

// A dictionary hides the size of its column, unless the writer recorded it.
uint64_t DecodedChunkBytes(const ThriftStruct& meta) {
  constexpr uint64_t kWidths[] = {1, 4, 8, 8, 4, 8, 12, 8};  // By physical type.
  const uint64_t type = RequiredCount(meta, kMetaType);
  if (type >= std::size(kWidths)) ThrowDamaged();
  uint64_t bytes = std::max(RequiredCount(meta, kMetaPlainBytes),
                            RequiredCount(meta, kMetaValues) * kWidths[type]);
  if (const std::string_view sizes = meta.Find(kMetaSizeStats); !sizes.empty()) {
    bytes = std::max<uint64_t>(bytes, ThriftStruct(sizes).Integer(1).value_or(0));
  }
  return std::min(bytes, 1024 * kGiB);
}

uint64_t ChunkBegin(const ThriftStruct& meta) {
  const uint64_t data = RequiredCount(meta, kMetaDataPage);
  const int64_t dictionary = meta.Integer(kMetaDictionaryPage).value_or(0);
  return dictionary > 0 ? std::min<uint64_t>(data, dictionary) : data;
}

RowGroup ParseRowGroup(std::string_view encoded, uint64_t file_size) {
  const ThriftStruct entry(encoded);
  RowGroup group{.rows = RequiredCount(entry, kGroupRows), .begin = file_size, .encoded = encoded};
  if (group.rows == 0) return {.encoded = encoded};
  for (const std::string_view column : entry.List(kGroupColumns)) {
    const ThriftStruct chunk(column);
    if (chunk.Find(kChunkPath).size() > 1) {
      throw Error(ErrorKind::kBadInput, "the file only describes other Parquet files",
                  "load those files");
    }
    const ThriftStruct meta(chunk.Find(kChunkMeta));
    if (RequiredCount(meta, kMetaDataPage) > file_size) ThrowDamaged();
    const uint64_t begin = ChunkBegin(meta);
    const uint64_t end = begin + RequiredCount(meta, kMetaStoredBytes);
    if (end > file_size) ThrowDamaged();
    group.begin = std::min(group.begin, begin);
    group.end = std::max(group.end, std::min(end + kUncountedHeader, file_size));
    group.decoded_bytes += DecodedChunkBytes(meta);
  }
  if (group.begin > group.end) ThrowDamaged();
  return group;
}

// Indexes and filters lie outside the row group, so they are left behind.
std::string MoveChunk(std::string_view encoded, const RowGroup& group, int64_t distance,
                      const File& file) {
  const ThriftStruct meta(ThriftStruct(encoded).Find(kChunkMeta));
  ThriftWriter moved;
  for (const ThriftField& field : meta.fields()) {
    if (field.id == kMetaDataPage || field.id == kMetaDictionaryPage) {
      const int64_t offset = meta.Integer(field.id).value_or(0);
      const bool real = offset > 0 && offset <= meta.Integer(kMetaDataPage);
      if (real || field.id == kMetaDataPage) moved.Int64(field.id, offset + distance);
    } else if (field.id <= kMetaStoredBytes || field.id == kMetaEncodingStats) {
      moved.Copy(field);
    }
  }
  ThriftWriter chunk;
  chunk.Int64(kChunkOffset, 0);
  chunk.Struct(kChunkMeta, moved.Finish());
  if (group.end - group.begin < kIndexedGroupBytes) return chunk.Finish();

  const uint64_t begin = ChunkBegin(meta) + distance;
  const std::string index =
      IndexPages(file, begin, begin + RequiredCount(meta, kMetaStoredBytes), group.rows);
  if (!index.empty()) {
    chunk.Int64(kChunkIndex, static_cast<int64_t>(file.Size()));
    chunk.Int32(kChunkIndexBytes, static_cast<int32_t>(index.size()));
    file.Write(index);
  }
  return chunk.Finish();
}

}  // namespace

std::vector<ColumnChunk> ChunksOf(std::string_view entry) {
  std::vector<ColumnChunk> chunks;
  for (const std::string_view column : ThriftStruct(entry).List(kGroupColumns)) {
    const ThriftStruct meta(ThriftStruct(column).Find(kChunkMeta));
    ColumnChunk chunk{.codec = static_cast<int>(meta.Integer(kMetaCodec).value_or(-1)),
                      .values = RequiredCount(meta, kMetaValues),
                      .begin = ChunkBegin(meta),
                      .decoded_bytes = DecodedChunkBytes(meta)};
    chunk.end = chunk.begin + RequiredCount(meta, kMetaStoredBytes);
    for (std::string_view encoding : meta.List(kMetaEncodings))
      chunk.encodings.push_back(static_cast<int>(TakeZigzag(encoding)));
    chunks.push_back(std::move(chunk));
  }
  return chunks;
}

std::vector<std::string_view> SchemaElements(std::string_view schema) {
  return ThriftStruct(schema).List(kFileSchema);
}

ParquetFooter::ParquetFooter(const source::Source& source)
    : bytes_(ReadParquetFooter(source)), root_(bytes_) {
  if (!root_.Find(kFileEncryption).empty()) {
    throw Error(ErrorKind::kBadInput, "the Parquet file has encrypted columns");
  }
  if (root_.Find(kFileSchema).empty() || root_.Find(kFileGroups).empty()) ThrowDamaged();
  for (const std::string_view entry : root_.List(kFileGroups)) {
    groups_.push_back(ParseRowGroup(entry, source.size()));
  }
}

std::string ParquetFooter::Schema() const {
  ThriftWriter schema;
  for (const ThriftField& field : root_.fields()) {
    // Of the key-value pairs, which may differ from file to file, only GeoParquet's set types.
    const bool geo = field.id == kFileKeyValues && Contains(field.value, "primary_column");
    if (field.id <= kFileSchema || field.id == kFileWriter || geo) schema.Copy(field);
  }
  return schema.Finish();
}

std::unique_ptr<source::ByteStream> RowGroupReader::Open(const RowGroup& group) {
  constexpr uint64_t kWindowBytes = 4 * kMiB;
  const uint64_t size = group.end - group.begin;
  if (source_.file() != nullptr || size > kWindowBytes / 4)
    return source_.Open(group.begin, group.end);
  if (group.begin < window_begin_ || group.end > window_begin_ + window_.size()) {
    window_begin_ = group.begin;
    window_ = source_.ReadRange(group.begin, std::min(group.begin + kWindowBytes, source_.size()));
  }
  return std::make_unique<source::MemoryStream>(
      std::string_view(window_).substr(group.begin - window_begin_, size));
}

std::string MoveRowGroup(const RowGroup& group, uint64_t begin, const File& file) {
  const ThriftStruct entry(group.encoded);
  const std::vector<std::string_view> columns = entry.List(kGroupColumns);
  std::string chunks;
  for (const std::string_view column : columns) {
    chunks += MoveChunk(column, group, static_cast<int64_t>(begin - group.begin), file);
  }
  ThriftWriter moved;
  moved.StructList(kGroupColumns, columns.size(), chunks);
  moved.Int64(kGroupBytes, entry.Integer(kGroupBytes).value_or(0));
  moved.Int64(kGroupRows, static_cast<int64_t>(group.rows));
  return moved.Finish();
}

std::string ParquetTrailer(std::string_view schema, uint64_t rows, uint64_t count,
                           std::string_view entries) {
  const ThriftStruct kept(schema);
  ThriftWriter footer;
  for (const ThriftField& field : kept.fields()) footer.Copy(field);
  footer.Int64(kFileRows, static_cast<int64_t>(rows));
  footer.StructList(kFileGroups, count, entries);
  std::string trailer = footer.Finish();
  const auto length = static_cast<uint32_t>(trailer.size());
  trailer.append(reinterpret_cast<const char*>(&length), 4);
  trailer += kParquetMagic;
  return trailer;
}

}  // namespace partload::format
