// The framing of Avro's container files.
#pragma once

#include "format/typed/bundle.h"
#include "source/byte_stream.h"

namespace partload::format {

// Gives each block. Throws kBadInput if one is incomplete, which the engine takes for the end.
void SplitAvro(source::PeekStream& input, const PieceSink& sink);

}  // namespace partload::format
