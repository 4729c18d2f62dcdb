#include "format/files/parquet_file.h"

#include <algorithm>

#include "format/typed/framing/parquet.h"
#include "format/typed/parquet/decoder.h"

namespace partload::format {

namespace {

constexpr EngineFormat kParquet{.name = "Parquet",
                                .block_per_piece = true,
                                .first_bytes = kParquetMagic,
                                .trailer = ParquetTrailer,
                                .uncounted_column_bytes = 64 * kKiB,
                                .new_decoder = NewParquetDecoder};

class ParquetSplitter : public Splitter {
 public:
  ParquetSplitter(Input input, const Detected& detected, uint64_t begin,
                  const source::Source& source)
      : input_(std::move(input)), detected_(SerializeDetected(detected)), footer_(source) {
    for (const RowGroup& group : footer_.groups()) left_ += group.decoded_bytes;
    while (at_ < std::min<uint64_t>(begin, footer_.groups().size())) Advance();
  }

  uint64_t decoded_bytes_left() const override { return left_; }

  Slice Next(uint64_t decoded_bytes) override {
    const std::vector<RowGroup>& groups = footer_.groups();
    Slice slice{.input = input_, .begin = at_, .first_line = rows_ + 1, .detected = detected_};
    const uint64_t left_before = left_;
    const uint64_t stored_before = stored_;
    while (at_ < groups.size()) {
      const uint64_t half_way = left_before - left_ + groups[at_].decoded_bytes / 2;
      if (at_ > slice.begin && half_way > decoded_bytes) break;
      Advance();
    }
    slice.end = at_;
    slice.last = at_ == groups.size();
    slice.bytes = (slice.last ? input_.size : stored_) - stored_before;
    return slice;
  }

 private:
  void Advance() {
    const RowGroup& group = footer_.groups()[at_++];
    rows_ += group.rows;
    left_ -= group.decoded_bytes;
    stored_ = std::max(stored_, group.end);
  }

  const Input input_;
  const std::string detected_;
  const ParquetFooter footer_;
  uint64_t at_ = 0;
  uint64_t rows_ = 0;
  uint64_t stored_ = 0;
  uint64_t left_ = 0;
};

void ReadRowGroups(const Slice& slice, const source::Source& source, uint64_t begin, uint64_t end,
                   TypedReader& typed) {
  const ParquetFooter footer(source);
  const std::string schema = footer.Schema();
  Origin origin = typed.OriginOf(slice);
  uint64_t bytes_left = slice.bytes;
  RowGroupReader reader(source);
  for (uint64_t i = begin; i < std::min<uint64_t>(end, footer.groups().size()); ++i) {
    const RowGroup& group = footer.groups()[i];
    if (group.rows == 0) continue;
    const std::unique_ptr<source::ByteStream> pages = reader.Open(group);
    const Piece piece{
        .schema = schema,
        .rows = group.rows,
        .body = pages.get(),
        .size = group.end - group.begin,
        .entry = [&](uint64_t at, const File& file) { return MoveRowGroup(group, at, file); },
        .metadata = group.encoded,
        .begin = group.begin,
        .file = source.file()};
    const uint64_t bytes = std::min(bytes_left, piece.size);
    typed.CountBytes(bytes);
    bytes_left -= bytes;
    const bool wants_more = typed.AddPiece(kParquet, piece, origin);
    source.CheckUnchanged();
    if (!wants_more) return;
  }
  typed.CountBytes(bytes_left);
}

class ParquetFile : public Format {
 public:
  ParquetFile()
      : Format({.name = kParquet.name,
                .option_names = {kParquet.name},
                .extension = ".parquet",
                .magic = Magic::kSure,
                .never_empty = true,
                .expansion = 3,
                .suits_threads = true,
                .joins_small_files = true}) {}

  // A file whose footer is encrypted starts with PARE.
  bool Recognizes(std::string_view start) const override {
    return (start.starts_with(kParquetMagic) || start.starts_with("PARE")) &&
           HasControlBytes(start);
  }

  Extent Measure(const source::Source& source, Detected& detected) const override {
    detected.row_groups = true;
    const ParquetFooter footer(source);
    Extent extent{.splittable = footer.groups().size() > 1};
    for (const RowGroup& group : footer.groups()) extent.decoded_bytes += group.decoded_bytes;
    return extent;
  }

  std::unique_ptr<Splitter> Split(const Input& input, const Detected& detected, uint64_t begin,
                                  std::unique_ptr<source::Source> source) const override {
    return std::make_unique<ParquetSplitter>(input, detected, begin, *source);
  }

  void Read(OpenSlice& open, const Detected& detected, Readers& readers) const override {
    const Slice& slice = open.slice();
    TypedReader& typed = readers.Typed();
    if (detected.row_groups) {
      return ReadRowGroups(slice, open.source(), slice.begin,
                           slice.last ? source::kToTheEnd : slice.end, typed);
    }
    const auto copy = typed.LocalCopy(slice, open.source(), open.stream());
    ReadRowGroups(slice, copy ? *copy : open.source(), 0, source::kToTheEnd, typed);
  }
};

}  // namespace

std::unique_ptr<Format> NewParquetFile() { return std::make_unique<ParquetFile>(); }

}  // namespace partload::format
