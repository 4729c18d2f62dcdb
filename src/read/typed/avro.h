// The framing of Avro's container files.
#pragma once

#include "read/byte_stream.h"
#include "read/typed/bundle.h"

namespace partload::read {

// Gives each block. Throws kBadInput if one is incomplete, which the engine takes for the end.
void SplitAvro(PeekStream& input, const PieceSink& sink);

}  // namespace partload::read
