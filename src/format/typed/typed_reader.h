// Reads the inputs whose values already have types, through the engine: files and queries.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "format/context.h"
#include "format/tally.h"
#include "format/typed/bundle.h"
#include "format/typed/checked_select.h"
#include "format/typed/file_selection.h"
#include "format/typed/read_failure.h"
#include "source/decoded_stream.h"
#include "source/source.h"

namespace partload::format {

// Small inputs are held back and read together, so slices must outlive the next Flush().
class TypedReader {
 public:
  TypedReader(const ReadContext& context, Tally& tally, types::BlockSink& sink);

  // Cuts a stream into pieces, and gives them to the sink until that returns false.
  using Framing = void (*)(source::PeekStream&, const PieceSink&);

  // All of an input, in a format whose pieces can be told apart as they stream by.
  void ReadStream(const Slice& slice, const EngineFormat& format, Framing framing,
                  source::DecodedStream& stream);
  // All of an input, in a format that only the engine can take apart.
  void ReadWholeFile(const Slice& slice, const EngineFormat& format, const source::Source& source,
                     source::DecodedStream& stream);
  // A plain local copy of an input, or null if `source` is one. `stream` stands at its start.
  std::unique_ptr<source::Source> LocalCopy(const Slice& slice, const source::Source& source,
                                            source::DecodedStream& stream);

  // For a caller that finds the pieces itself. AddPiece() moves `origin` on, and returns false once
  // no more rows are wanted. CountBytes() tells beforehand how many stored bytes a piece stands
  // for.
  Origin OriginOf(const Slice& slice) const;
  bool AddPiece(const EngineFormat& format, const Piece& piece, Origin& origin);
  void CountBytes(uint64_t bytes) { held_bytes_ += bytes; }

  // A slice of a query or of a lake table.
  void ReadEngineInput(const Slice& slice);
  void Flush();

  // From now on, the first input's columns are put in `columns`, and it counts as one row.
  void OnlyDescribe(std::vector<types::Field>& columns) { columns_wanted_ = &columns; }

 private:
  // How the pieces with one schema and one set of folder keys are decoded.
  struct Decoding {
    std::string schema;
    Origin origin;
    std::vector<types::Field> described;
    Projection projection;
    std::unique_ptr<PieceDecoder> decoder;  // Null if only the engine can.
  };

  // Null if the engine must read the piece.
  PieceDecoder* DecoderFor(const EngineFormat& format, const Piece& piece, const Origin& origin);
  void PlanDecoding(const EngineFormat& format);
  void MakeDecoder(const EngineFormat& format);
  void DecodePiece(const EngineFormat& format, const Piece& piece, const Origin& origin);
  // Returns how many rows the decoder gave.
  uint64_t RunDecoder(const Piece& piece, const Origin& origin);
  void AddToBundle(const EngineFormat& format, const Piece& piece, const Origin& origin);
  // Leaves out its first `skipped` rows.
  void ReadBundle(uint64_t skipped);
  void ReadLocalFile(const Slice& slice, const EngineFormat& format, const source::Source& source);
  const Origin& FindDamage(const Bundle& bundle, const std::vector<types::Field>& described);
  // Reads the open file `fd` as `blocking` says, or else in blocks that fit the memory. Returns how
  // many rows it has.
  uint64_t RunFile(int fd, const EngineFormat& format, const std::vector<types::Field>& described,
                   const std::vector<Origin>& origins, Blocking blocking);
  // `done` is how many of the origins' rows come before the selection's, and grows with each block.
  void Run(Selection selection, const std::vector<Origin>& origins, uint64_t& done);
  // Whether the engine can give the selection's first row within the limit.
  bool FirstRowFits(Selection selection, uint64_t limit);
  // Has the selection's rows counted, and its bad rows reported. The origins have `rows` in all, or
  // 0 if that is not known.
  void Follow(Selection& selection, const std::vector<Origin>& origins, uint64_t rows,
              uint64_t& done);

  const ReadContext& context_;
  Tally& tally_;
  types::BlockSink& sink_;
  CheckedSelect select_;

  std::optional<Decoding> decoding_;
  std::optional<Bundle> bundle_;
  uint64_t held_bytes_ = 0;  // Stored bytes that are read once the bundle is.

  std::string described_schema_;
  std::vector<types::Field> described_;
  std::vector<types::Field>* columns_wanted_ = nullptr;
};

}  // namespace partload::format
