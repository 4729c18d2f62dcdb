// Turns a format's pieces into a projection's blocks without the engine, for the plainest columns.
//
// It never judges a value. At the first one that it is not sure of, and at any damage, it stops,
// and the engine reads on from that row. So errors and rejected rows have one source.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "format/memory.h"
#include "format/typed/piece.h"
#include "format/typed/projection.h"
#include "source/folder_columns.h"

namespace partload::format {

// What a decoder is made for. Only `memory` outlives the call.
struct DecoderRequest {
  std::string_view schema;
  const std::vector<types::Field>& described;  // By the engine.
  const Projection& projection;
  bool far_years;  // See types::HasFarYears().
  const ReadMemory& memory;
};

// For one thread at a time.
class PieceDecoder {
 public:
  virtual ~PieceDecoder() = default;

  // Whether the piece's metadata gives it a chance.
  virtual bool Takes(const Piece& piece) const = 0;
  // The piece's body starts at `offset` in `file`, which outlives the decoding. The values of
  // `folders` are those of the projection's extras.
  virtual void Start(const Piece& piece, const File& file, uint64_t offset,
                     const source::Constants& folders) = 0;
  // The next block, without kProblemColumn; or none, at the end and where it stops. A block stays
  // valid during the call after its own.
  virtual std::string_view Next() = 0;
};

}  // namespace partload::format
