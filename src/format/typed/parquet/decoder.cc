#include "format/typed/parquet/decoder.h"

#include <algorithm>
#include <array>
#include <list>
#include <utility>

#include "format/typed/parquet/column_decoder.h"

namespace partload::format {
namespace {

// A block of this size is still in the processor's cache when the next stage reads it.
constexpr uint64_t kDecodedBlockBytes = 512 * kKiB;
constexpr uint64_t kMostDecodedRows = 8192;
constexpr uint64_t kFewestRowsOfWideBlock = 1024;
constexpr uint64_t kUsualPageBytes = kMiB;

class ParquetDecoder final : public PieceDecoder {
 public:
  explicit ParquetDecoder(const ReadMemory& memory)
      : allowed_(memory),
        largest_block_(memory.LargestBlock()),
        memory_{memory.UsualDecodingBytes()} {}

  bool Add(const FlatColumn& flat, const Passage& passage, bool far_years) {
    std::optional<ColumnDecoder> decoder =
        ColumnDecoder::For(flat, passage, far_years, largest_block_);
    if (!decoder) return false;
    columns_.push_back(
        {flat.chunk, flat.optional, passage.extra, std::move(*decoder), FilePages(memory_)});
    fields_ += passage.masked ? 2 : 1;
    return true;
  }

  bool Takes(const Piece& piece) const override {
    const std::vector<ColumnChunk> chunks = ChunksOf(piece.metadata);
    return piece.rows <= INT32_MAX && std::ranges::all_of(columns_, [&](const Column& column) {
             return column.extra ||
                    (column.chunk < chunks.size() && chunks[column.chunk].values == piece.rows &&
                     FilePages::CanRead(chunks[column.chunk]));
           });
  }

  void Start(const Piece& piece, const File& file, uint64_t offset,
             const source::Constants& folders) override {
    const std::vector<ColumnChunk> chunks = ChunksOf(piece.metadata);
    uint64_t bytes = 0;
    uint64_t page_bytes = 0;
    for (Column& column : columns_) {
      if (column.extra) {
        const std::string_view value = folders.at(*column.extra).second;
        column.constant.Open(value == "\\N" ? std::nullopt : std::optional(value), piece.rows);
        column.decoder.Start(column.constant, piece.rows);
        continue;
      }
      ColumnChunk chunk = chunks[column.chunk];
      chunk.begin += offset - piece.begin;
      chunk.end += offset - piece.begin;
      column.pages.Open(file, chunk, column.optional);
      column.decoder.Start(column.pages, piece.rows);
      bytes += chunk.decoded_bytes;
      page_bytes += std::min<uint64_t>(chunk.decoded_bytes, kUsualPageBytes);
    }
    if (page_bytes * PageMemory::kCopiesOfPage > allowed_.UsualDecodingBytes()) TakeMostMemory();
    rows_left_ = piece.rows;
    const uint64_t row_bytes = bytes / piece.rows + columns_.size();
    // Each column of a block has a cost of its own.
    const uint64_t fewest =
        std::clamp<uint64_t>(kBlockBytes / row_bytes, 1, kFewestRowsOfWideBlock);
    block_rows_ = std::clamp(kDecodedBlockBytes / row_bytes, fewest, kMostDecodedRows);
  }

  std::string_view Next() override {
    const uint64_t rows = std::min(block_rows_, rows_left_);
    if (rows == 0) return {};
    types::Bytes& block = blocks_[++turn_ % blocks_.size()];
    block.Resize(0);
    types::PutVarint(fields_, block);
    types::PutVarint(rows, block);
    for (Column& column : columns_) {
      if (column.decoder.Append(rows, block) && block.size() <= largest_block_) continue;
      rows_left_ = 0;
      return {};
    }
    rows_left_ -= rows;
    return block.bytes();
  }

 private:
  struct Column {
    size_t chunk;
    bool optional;
    std::optional<size_t> extra;
    ColumnDecoder decoder;
    FilePages pages;  // Unless it is an extra.
    ConstantPages constant;
  };

  // Once is enough: the pages keep their memory, and the next stage sees what is left.
  void TakeMostMemory() {
    if (std::exchange(has_most_memory_, true)) return;
    allowed_.MakeRoom();
    memory_.bytes_left += allowed_.MostDecodingBytes() - allowed_.UsualDecodingBytes();
  }

  const ReadMemory allowed_;
  bool has_most_memory_ = false;
  const uint64_t largest_block_;
  PageMemory memory_;
  std::list<Column> columns_;
  size_t fields_ = 0;
  uint64_t rows_left_ = 0;
  uint64_t block_rows_ = 0;
  std::array<types::Bytes, 2> blocks_;
  size_t turn_ = 0;
};

}  // namespace

std::unique_ptr<PieceDecoder> NewParquetDecoder(const DecoderRequest& request) {
  const std::vector<std::optional<FlatColumn>> flat =
      FlatColumnsOf(request.schema, request.described);
  auto decoder = std::make_unique<ParquetDecoder>(request.memory);
  for (const Passage& passage : request.projection.passages) {
    const std::optional<FlatColumn> column = passage.column  ? flat.at(*passage.column)
                                             : passage.extra ? FlatColumn{.optional = true}
                                                             : std::optional<FlatColumn>();
    if (!column || !decoder->Add(*column, passage, request.far_years)) return nullptr;
  }
  return decoder;
}

}  // namespace partload::format
